// JavaScript can free an array at any time, by transferring or shrinking its buffer, and a write to
// freed memory corrupts the process. So workers write to a caller's array only while the caller's
// thread holds this gate open, and that thread runs nothing else meanwhile.
import { setImmediate } from "node:timers/promises";

/** PRESENT counts the workers that are inside or waiting. */
const [IS_OPEN, PRESENT, INSIDE] = [0, 1, 2];
/** How long the event loop goes without a turn. */
const OPEN_MS = 2;

export class Gate {
  readonly memory = new SharedArrayBuffer(12);
  readonly #words = new Int32Array(this.memory);
  readonly #checks = new Set<() => void>();
  #isTended = false;

  /** Opens the gate for workers until the result is disposed of, after `check` each time. */
  tend(check: () => void): Disposable {
    this.#checks.add(check);
    if (!this.#isTended) void this.#keepTending();
    return {
      [Symbol.dispose]: () => {
        this.#checks.delete(check);
        Atomics.notify(this.#words, PRESENT);
      },
    };
  }

  async #keepTending(): Promise<void> {
    this.#isTended = true;
    while (this.#checks.size > 0) {
      await Atomics.waitAsync(this.#words, PRESENT, 0).value;
      for (const check of this.#checks) check();
      this.#openBriefly();
      await setImmediate();
    }
    this.#isTended = false;
  }

  #openBriefly(): void {
    const words = this.#words;
    Atomics.store(words, IS_OPEN, 1);
    Atomics.notify(words, IS_OPEN);
    waitForZero(words, PRESENT, performance.now() + OPEN_MS);
    Atomics.store(words, IS_OPEN, 0);
    waitForZero(words, INSIDE, Infinity);
  }
}

function waitForZero(words: Int32Array, at: number, deadline: number): void {
  for (let count = Atomics.load(words, at); count > 0; count = Atomics.load(words, at)) {
    const left = deadline - performance.now();
    if (left <= 0) return;
    Atomics.wait(words, at, count, left);
  }
}

/** On a worker: runs `write` once the gate is open. */
export function passGate(memory: SharedArrayBuffer, write: () => void): void {
  const words = new Int32Array(memory);
  const leave = (at: number): void => {
    if (Atomics.sub(words, at, 1) === 1) Atomics.notify(words, at);
  };
  if (Atomics.add(words, PRESENT, 1) === 0) Atomics.notify(words, PRESENT);
  for (;;) {
    Atomics.add(words, INSIDE, 1);
    if (Atomics.load(words, IS_OPEN)) break;
    leave(INSIDE);
    Atomics.wait(words, IS_OPEN, 0);
  }
  try {
    write();
  } finally {
    leave(INSIDE);
    leave(PRESENT);
  }
}
