import koffi from "koffi";
import { MiB, roundUp } from "../base/bytes.js";
import { libc } from "./libc.js";

const PAGE_BYTES = 4096;
export const HUGE_PAGE_BYTES = 2 * MiB;
const MADV_HUGEPAGE = 14;

export function addressOf(bytes: ArrayBufferView): number {
  return Number(koffi.address(bytes));
}

/** Whole pages that never move, and stay mapped for as long as any view of them exists. */
export function sharedPages(byteLength: number): Uint8Array | undefined {
  const pages = roundUp(byteLength, PAGE_BYTES);
  try {
    const memory = new Uint8Array(new SharedArrayBuffer(pages + PAGE_BYTES));
    const start = roundUp(addressOf(memory), PAGE_BYTES) - addressOf(memory);
    return memory.subarray(start, start + pages);
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** Filling fresh memory is bound by page faults, and huge pages have 512 times fewer. */
export function preferHugePages(address: number, byteLength: number): void {
  const start = roundUp(address, HUGE_PAGE_BYTES);
  const pages = Math.floor((address + byteLength - start) / HUGE_PAGE_BYTES);
  if (pages > 0 && process.platform === "linux") {
    libc().madvise(start, pages * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
  }
}

const MAX_KERNEL_ARGUMENTS = 32;

/** Kernel arguments as both devices take them: unsigned integers in 8-byte slots. */
export class ArgumentSlots {
  readonly #halves = new Uint32Array(new SharedArrayBuffer(8 * MAX_KERNEL_ARGUMENTS));
  readonly address = addressOf(this.#halves);
  /** The address of each slot. */
  readonly pointers = BigUint64Array.from({ length: MAX_KERNEL_ARGUMENTS }, (_, slot) =>
    BigInt(this.address + 8 * slot),
  );

  set(args: readonly number[]): void {
    args.forEach((value, slot) => {
      this.#halves[2 * slot] = value;
      this.#halves[2 * slot + 1] = value / 2 ** 32;
    });
  }
}
