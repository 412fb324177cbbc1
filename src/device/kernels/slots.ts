import type { RawArgument } from "../backend.js";
import { addressOf } from "../host-memory.js";

export const MAX_KERNEL_ARGUMENTS = 32;
const MAX_ARGUMENT_BYTES = 32;

/** Kernel arguments as both devices take them: one after another, each in whole 8-byte slots. */
export class ArgumentSlots {
  readonly #bytes = new Uint8Array(
    new SharedArrayBuffer(MAX_KERNEL_ARGUMENTS * MAX_ARGUMENT_BYTES),
  );
  readonly #halves = new Uint32Array(this.#bytes.buffer);
  readonly address = addressOf(this.#bytes);
  /** The 64-bit address of each argument. */
  readonly pointers = new Uint32Array(new SharedArrayBuffer(8 * MAX_KERNEL_ARGUMENTS));

  set(args: readonly RawArgument[]): void {
    let slot = 0;
    args.forEach((value, index) => {
      setWide(this.pointers, 2 * index, this.address + 8 * slot);
      if (typeof value === "number") {
        setWide(this.#halves, 2 * slot++, value);
      } else {
        this.#bytes.set(value, 8 * slot);
        slot += Math.ceil(value.length / 8);
      }
    });
  }
}

/** Stores an unsigned 64-bit integer without making a BigInt of it. */
export function setWide(words: Uint32Array, at: number, value: number): void {
  words[at] = value;
  words[at + 1] = value / 2 ** 32;
}
