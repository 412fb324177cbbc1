import { AsyncLocalStorage } from "node:async_hooks";
import { formatBytes } from "../../base/bytes.js";
import { counted } from "../../base/text.js";

/** An allocation that has not been disposed of. */
export interface Leak {
  readonly memory: "device" | "pinned";
  readonly byteLength: number;
  /** The lines of the stack at the call that made it. */
  readonly stack: string;
}

const OWN_FOLDER = new URL("../../", import.meta.url).href;
const MOST_OWN_FRAMES = 20;

const OCCASIONS = {
  collected: "before garbage collection",
  closed: "before the device was",
  exiting: "before the program ended",
};

/** Remembers where memory was allocated, and tells of what was not disposed of. */
export class LeakFinder {
  /** The stack of the public call in progress, which its later allocations no longer have. */
  readonly #call = new AsyncLocalStorage<string>();

  constructor(private readonly warn: (message: string) => void) {}

  /** Makes what `work` allocates count as allocated here. */
  bind<Input, Output>(work: (input: Input) => Output): (input: Input) => Output {
    const stack = this.#stack();
    return (input) => this.#call.run(stack, work, input);
  }

  describe(isPinned: boolean, byteLength: number): Leak {
    return { memory: isPinned ? "pinned" : "device", byteLength, stack: this.#stack() };
  }

  report(leaks: readonly Leak[], occasion: keyof typeof OCCASIONS): void {
    const places = new Map<string, { count: number; bytes: number }>();
    for (const { memory, byteLength, stack } of leaks) {
      const place = `of ${memory} memory not disposed of ${OCCASIONS[occasion]}, from:\n${stack}`;
      const { count = 0, bytes = 0 } = places.get(place) ?? {};
      places.set(place, { count: count + 1, bytes: bytes + byteLength });
    }
    for (const [place, { count, bytes }] of places) {
      this.warn(`${counted(count, "allocation")} (${formatBytes(bytes)}) ${place}`);
    }
  }

  #stack(): string {
    return this.#call.getStore() ?? callersStack();
  }
}

function callersStack(): string {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit += MOST_OWN_FRAMES;
  const frames = (new Error().stack ?? "").split("\n").slice(1);
  Error.stackTraceLimit = limit;
  const callers = frames.filter((frame) => !frame.includes(OWN_FOLDER));
  return callers.slice(0, limit).join("\n");
}
