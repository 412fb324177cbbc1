// Callers' ranges, checked and copied into arrays.
import {
  requireInteger,
  requireKnownOptions,
  shown,
  UsageError,
  wrongAt,
} from "../../base/errors.js";
import { counted } from "../../base/text.js";

/** A whole number below 2⁵³. */
export type Whole = number | bigint;

export interface FileRange {
  readonly offset: Whole;
  readonly length: Whole;
  /** Where its bytes are in the buffer. By default, right after those of the range before. */
  readonly bufferOffset?: Whole;
}

export interface RangeArrays {
  readonly offsets: ArrayLike<Whole>;
  /** One length serves all the ranges. */
  readonly lengths: ArrayLike<Whole> | Whole;
  readonly bufferOffsets?: ArrayLike<Whole>;
}

export type FileRanges = readonly FileRange[] | RangeArrays;

export class Ranges {
  readonly offsets: Float64Array;
  readonly lengths: Float64Array;
  readonly bufferOffsets: Float64Array;
  count = 0;
  totalBytes = 0;
  /** The bounds of all the ranges, in the file and in the buffer. */
  fileStart = Infinity;
  fileEnd = 0;
  bufferEnd = 0;
  /** In the buffer they lie one after another, from its start. */
  isPacked = true;
  #next = 0;

  constructor(
    capacity: number,
    /** The caller knows them by their indices. */
    readonly isList = false,
  ) {
    this.offsets = new Float64Array(capacity);
    this.lengths = new Float64Array(capacity);
    this.bufferOffsets = new Float64Array(capacity);
  }

  static single(offset: number, length: number): Ranges {
    const ranges = new Ranges(1);
    ranges.add(offset, length);
    return ranges;
  }

  static parse(given: FileRanges): Ranges {
    const arrays = Array.isArray(given) ? undefined : checkArrays(given as RangeArrays);
    const ranges = new Ranges((arrays?.offsets ?? (given as FileRange[])).length, true);
    try {
      if (arrays) ranges.#addArrays(arrays);
      else ranges.#addObjects(given as FileRange[]);
    } catch (cause) {
      throw wrongAt(`range ${ranges.count}`, cause);
    }
    return ranges;
  }

  add(offset: number, length: number, bufferOffset = this.#next): void {
    const end = offset + length;
    if (end > Number.MAX_SAFE_INTEGER) throw new UsageError("offset + length must be below 2⁵³");
    const index = this.count++;
    this.offsets[index] = offset;
    this.lengths[index] = length;
    this.bufferOffsets[index] = bufferOffset;
    if (bufferOffset !== this.totalBytes) this.isPacked = false;
    this.totalBytes += length;
    this.#next = bufferOffset + length;
    if (this.#next > this.bufferEnd) this.bufferEnd = this.#next;
    if (offset < this.fileStart) this.fileStart = offset;
    if (end > this.fileEnd) this.fileEnd = end;
  }

  /** The range with the first wanted byte at or after this offset, if there is one. */
  indexAt(offset: number): number | undefined {
    const { offsets, lengths } = this;
    let [found, least] = [undefined as number | undefined, Infinity];
    for (let index = 0; index < this.count && least > offset; index++) {
      const start = offsets[index] as number;
      if (start >= least || start + (lengths[index] as number) <= offset) continue;
      [found, least] = [index, start];
    }
    return found;
  }

  /** One range or all of them, for a message. */
  describe(index = this.count === 1 ? 0 : undefined): string {
    if (index === undefined) {
      const bounds = this.count > 0 ? ` between offsets ${this.fileStart} and ${this.fileEnd}` : "";
      return counted(this.count, "range") + bounds;
    }
    const length = this.lengths[index];
    const range = `${length} byte${length === 1 ? "" : "s"} at offset ${this.offsets[index]}`;
    return this.isList ? `range ${index} (${range})` : range;
  }

  #addObjects(objects: readonly FileRange[]): void {
    for (let index = 0; index < this.offsets.length; index++) {
      const range = objects[index];
      if (typeof range !== "object" || range === null) {
        throw new UsageError(`expected an object with offset and length, not ${shown(range)}`);
      }
      const { offset, length, bufferOffset = this.#next } = range;
      this.#addChecked(offset, length, bufferOffset);
    }
  }

  #addArrays({ offsets, lengths, bufferOffsets }: RangeArrays): void {
    for (let index = 0; index < this.offsets.length; index++) {
      const length = typeof lengths === "object" ? lengths[index] : lengths;
      this.#addChecked(offsets[index], length, bufferOffsets ? bufferOffsets[index] : this.#next);
    }
  }

  #addChecked(offset?: Whole, length?: Whole, bufferOffset?: Whole): void {
    this.add(whole("offset", offset), whole("length", length), whole("bufferOffset", bufferOffset));
  }
}

export function whole(name: string, value: Whole | undefined): number {
  return requireInteger(name, typeof value === "bigint" ? Number(value) : (value as number), 0);
}

function checkArrays(arrays: RangeArrays): RangeArrays {
  const isArray = (value: unknown): value is ArrayLike<Whole> =>
    Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);
  if (!isArray(arrays?.offsets)) {
    throw new UsageError(
      `expected an array of { offset, length }, or the arrays { offsets, lengths }, not ${shown(arrays)}`,
    );
  }
  requireKnownOptions(arrays, ["offsets", "lengths", "bufferOffsets"]);
  const { offsets, lengths, bufferOffsets = offsets } = arrays;
  const others = { lengths: typeof lengths === "object" ? lengths : offsets, bufferOffsets };
  for (const [name, other] of Object.entries(others)) {
    if (isArray(other) && other.length === offsets.length) continue;
    throw new UsageError(`${name} must be an array as long as offsets, ${offsets.length}`);
  }
  return arrays;
}
