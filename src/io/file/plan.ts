// Decides which system calls serve a set of ranges. Each call moves a run of the file, and the runs,
// one after another, make up the "packed" bytes, in which the rest of a transfer counts positions.
import { type ByteRange, KiB, rangesOf, roundUp } from "../../base/bytes.js";
import { ascendingOrder } from "../../base/order.js";

export interface Runs {
  readonly offsets: Float64Array;
  /** Where each run starts in the packed bytes, and then where the last one ends. */
  readonly positions: Float64Array;
}

/** The ranges that are not empty, by their index, in the order of their packed positions. */
export interface Parts {
  readonly indices: Int32Array;
  readonly positions: Float64Array;
  readonly lengths: Float64Array;
}

export interface Plan {
  readonly runs: Runs;
  readonly packedBytes: number;
  /** The packed bytes that no range asks for. */
  readonly wastedBytes: number;
  /** Where the ranges end in the file. The last run may go further. */
  readonly fileEnd: number;
  readonly parts: Parts;
  /** The packed bytes are the ranges in their given order, and so a single part. */
  readonly isInOrder: boolean;
}

export interface PlanRules {
  /** A gap up to this size costs less to read than another call does. */
  readonly gapBytes: number;
  /** Runs start and end on multiples of this. */
  readonly blockBytes: number;
  /** The ranges lie one after another in memory, so that a plan in order needs no scattering. */
  readonly isPacked: boolean;
}

/** Costs are in bytes read from the page cache. */
export const CALL_COST = 4 * KiB;
const SCATTER_COST_PER_PART = 256;
const SCATTER_COST_PER_BYTE = 1 / 4;

export function planRuns(offsets: Float64Array, lengths: Float64Array, rules: PlanRules): Plan {
  if (!rules.isPacked || rules.blockBytes > 1) return planMerged(offsets, lengths, rules);
  const inOrder = planInOrder(offsets, lengths);
  if (inOrder.runs.offsets.length <= 1 || (globalThis as any).K?.inOrder) return inOrder;
  const merged = planMerged(offsets, lengths, rules);
  if ((globalThis as any).K?.merged) return merged;
  const cost = ({ runs, packedBytes }: Plan): number =>
    packedBytes + runs.offsets.length * Math.max(rules.gapBytes, CALL_COST);
  const scattering =
    SCATTER_COST_PER_PART * offsets.length + SCATTER_COST_PER_BYTE * inOrder.packedBytes;
  return cost(merged) + scattering < cost(inOrder) ? merged : inOrder;
}

class RunList {
  readonly #offsets: Float64Array;
  readonly #positions: Float64Array;
  #count = 0;
  /** Where the last run ends, in the file and in the packed bytes. */
  end = -Infinity;
  packedBytes = 0;

  constructor(capacity: number) {
    this.#offsets = new Float64Array(capacity);
    this.#positions = new Float64Array(capacity + 1);
  }

  startRun(offset: number): void {
    this.#offsets[this.#count] = offset;
    this.#positions[this.#count++] = this.packedBytes;
    this.end = offset;
  }

  extendTo(end: number): void {
    if (end <= this.end) return;
    this.packedBytes += end - this.end;
    this.end = end;
  }

  finish(): Runs {
    this.#positions[this.#count] = this.packedBytes;
    // A subarray of a short array is slow to make.
    if (this.#count === this.#offsets.length) {
      return { offsets: this.#offsets, positions: this.#positions };
    }
    return {
      offsets: this.#offsets.subarray(0, this.#count),
      positions: this.#positions.subarray(0, this.#count + 1),
    };
  }
}

function planInOrder(offsets: Float64Array, lengths: Float64Array): Plan {
  const list = new RunList(offsets.length);
  let fileEnd = 0;
  for (let index = 0; index < offsets.length; index++) {
    const offset = offsets[index] as number;
    const end = offset + (lengths[index] as number);
    if (end === offset) continue;
    if (offset !== list.end) list.startRun(offset);
    list.extendTo(end);
    if (end > fileEnd) fileEnd = end;
  }
  const { packedBytes } = list;
  const parts = {
    indices: Int32Array.of(0),
    positions: Float64Array.of(0),
    lengths: Float64Array.of(packedBytes),
  };
  return { runs: list.finish(), packedBytes, wastedBytes: 0, fileEnd, parts, isInOrder: true };
}

function planMerged(offsets: Float64Array, lengths: Float64Array, rules: PlanRules): Plan {
  const { gapBytes, blockBytes } = rules;
  const order = ascendingOrder(offsets);
  const list = new RunList(order.length);
  const positions = new Float64Array(order.length);
  const partLengths = new Float64Array(order.length);
  let [count, wantedBytes, fileEnd] = [0, 0, 0];
  for (let rank = 0; rank < order.length; rank++) {
    const index = order[rank] as number;
    const offset = offsets[index] as number;
    const length = lengths[index] as number;
    if (length === 0) continue;
    const start = Math.floor(offset / blockBytes) * blockBytes;
    const end = offset + length;
    if (start > list.end + gapBytes) list.startRun(start);
    list.extendTo(roundUp(end, blockBytes));
    order[count] = index;
    partLengths[count] = length;
    positions[count++] = list.packedBytes - (list.end - offset);
    if (end <= fileEnd) continue;
    wantedBytes += end - Math.max(offset, fileEnd);
    fileEnd = end;
  }
  const { packedBytes } = list;
  const parts = { indices: order.subarray(0, count), positions, lengths: partLengths };
  const wastedBytes = packedBytes - wantedBytes;
  return { runs: list.finish(), packedBytes, wastedBytes, fileEnd, parts, isInOrder: false };
}

/** A range of the packed bytes, and the ranks of the parts that reach into it. */
export interface Window extends ByteRange {
  readonly ranks: readonly number[];
}

export function* windowsOf({ packedBytes, parts }: Plan, windowBytes: number): Generator<Window> {
  const { indices, positions, lengths } = parts;
  let ranks: number[] = [];
  let next = 0;
  for (const { offset, length } of rangesOf(packedBytes, windowBytes)) {
    ranks = ranks.filter(
      (rank) => (positions[rank] as number) + (lengths[rank] as number) > offset,
    );
    while (next < indices.length && (positions[next] as number) < offset + length) {
      ranks.push(next++);
    }
    yield { offset, length, ranks };
  }
}

/** The index of the run that holds a packed position. */
export function runAt({ positions }: Runs, position: number): number {
  let [low, high] = [0, positions.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >>> 1;
    if ((positions[middle] as number) <= position) low = middle;
    else high = middle;
  }
  return low;
}
