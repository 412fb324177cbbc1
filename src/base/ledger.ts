import { existsSync, readlinkSync } from "node:fs";
import { basename } from "node:path";

/** Stands for this thread until it shares a ledger, since only then can another outlive it. */
const UNSHARED = -1;
let ownThread = UNSHARED;

/** The system's number for this thread. Call it before sharing a ledger. */
export function identifyThread(): number {
  if (ownThread === UNSHARED) ownThread = Number(basename(readlinkSync("/proc/thread-self")));
  return ownThread;
}

export function hasEnded(thread: number): boolean {
  return thread > 0 && thread !== ownThread && !existsSync(`/proc/self/task/${thread}`);
}

const LOCK_BYTES = 8;
/** Its length, then a place and its former value for each write of the open transaction. */
const JOURNAL_WORDS = 256;
const SPINS = 200;
const NAP_MS = 0.05;

/**
 * Numbers that threads share, changed in transactions. A thread can be terminated at any point, so
 * whoever finds the lock held by a dead one takes it over and undoes the unfinished writes.
 */
export class Ledger {
  readonly #lock: Int32Array;
  readonly #journal: Float64Array;
  readonly #words: Float64Array;

  /** All zeros. The system provides the pages as they are first written to. */
  static memoryFor(words: number): SharedArrayBuffer {
    return new SharedArrayBuffer(LOCK_BYTES + 8 * (JOURNAL_WORDS + words));
  }

  constructor(memory: SharedArrayBuffer) {
    this.#lock = new Int32Array(memory, 0, 1);
    this.#journal = new Float64Array(memory, LOCK_BYTES, JOURNAL_WORDS);
    this.#words = new Float64Array(memory, LOCK_BYTES + 8 * JOURNAL_WORDS);
  }

  get length(): number {
    return this.#words.length;
  }

  /** Outside a transaction, this is reliable only for what no other thread changes. */
  get(at: number): number {
    return this.#words[at] as number;
  }

  set(at: number, value: number): void {
    const journal = this.#journal;
    const length = journal[0] as number;
    journal[length + 1] = at;
    journal[length + 2] = this.#words[at] as number;
    journal[0] = length + 2;
    this.#words[at] = value;
  }

  add(at: number, amount: number): number {
    this.set(at, this.get(at) + amount);
    return this.get(at);
  }

  /** `work` makes at most a hundred writes, and starts no other transaction on this ledger. */
  transact<T>(work: () => T): T {
    if (Atomics.compareExchange(this.#lock, 0, 0, ownThread) !== 0) this.#waitForLock();
    try {
      return work();
    } catch (error) {
      this.#undo();
      throw error;
    } finally {
      this.#journal[0] = 0;
      Atomics.store(this.#lock, 0, 0);
    }
  }

  #waitForLock(): void {
    for (let tries = 0; ; tries++) {
      const holder = Atomics.compareExchange(this.#lock, 0, 0, ownThread);
      if (holder === 0) return;
      if (tries < SPINS || Atomics.wait(this.#lock, 0, holder, NAP_MS) === "not-equal") continue;
      if (
        hasEnded(holder) &&
        Atomics.compareExchange(this.#lock, 0, holder, ownThread) === holder
      ) {
        this.#undo();
        return;
      }
    }
  }

  #undo(): void {
    const journal = this.#journal;
    for (let length = journal[0] as number; length > 0; length -= 2) {
      this.#words[journal[length - 1] as number] = journal[length] as number;
      journal[0] = length - 2;
    }
  }
}
