// Turns lengths on the device into offsets, in two passes over the same parts.
import { roundUp } from "../base/bytes.js";
import type { Stream } from "../device/stream.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { ROWS_MODULE } from "./contract.js";

/** What a block takes in one round. */
const PART_UNIT = 1024;

/** How many 32-bit words the parts' sums of this many lengths take. */
export function sumWords(runtime: Runtime, count: number): number {
  return 2 * Math.min(Math.ceil(count / PART_UNIT), 2 * runtime.backend.geometry.parallelBlocks);
}

export class Sums {
  /** The lengths in each part. */
  readonly each: number;
  readonly parts: number;

  /** There is at least one length. The parts' 64-bit sums go to the address `partSums`. */
  constructor(
    private readonly runtime: Runtime,
    readonly lengths: Span,
    private readonly partSums: number,
  ) {
    const count = lengths.byteLength / 4;
    this.each = roundUp((2 * count) / sumWords(runtime, count), PART_UNIT);
    this.parts = Math.ceil(count / this.each);
  }

  sumParts(stream: Stream): void {
    this.#launch(stream, "rowsSumParts", 0);
  }

  /** Follows `sumParts`. */
  place(stream: Stream, offsets: number): void {
    this.#launch(stream, "rowsPlaceParts", offsets);
  }

  #launch(stream: Stream, name: "rowsSumParts" | "rowsPlaceParts", offsets: number): void {
    const { runtime, lengths, each, partSums } = this;
    const launch = { blocks: this.parts, bytes: lengths.byteLength / 4 };
    const args = [lengths, lengths.byteLength / 4, each, partSums, offsets];
    stream.launch(runtime.kernel(ROWS_MODULE, name), launch, args);
  }
}
