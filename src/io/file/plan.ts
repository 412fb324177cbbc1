// Decides which system calls serve a set of ranges. Each call moves a run of the file, and the runs,
// one after another, make up the "packed" bytes, in which the rest of a transfer counts positions.
import { clamp, KiB } from "../../base/bytes.js";
import { ascendingOrder, firstFrom, isAscending } from "../../base/order.js";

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
  /** Runs start and end on multiples of this power of two. */
  readonly blockBytes: number;
  /** The ranges lie one after another in memory, so that a plan in order needs no scattering. */
  readonly isPacked: boolean;
  /** How many share the calls. */
  readonly workers: number;
}

/** Costs are in the bytes that one thread reads from the page cache meanwhile. */
export const CALL_COST = 8 * KiB;
/** The calling thread alone sorts and lists the parts, so these count for each worker that waits. */
const LISTING_COST = 400;
const SORTING_COST = 300;
const RANGES_PER_BUSY_WORKER = 4096;
const SCATTER_COST_PER_BYTE = 1 / 4;
/** From this many ranges on, a sample first tells whether sorting them all can pay. */
const LEAST_SAMPLED = 256;
const SAMPLE_STEP = 17;

export function planRuns(offsets: Float64Array, lengths: Float64Array, rules: PlanRules): Plan {
  if (!rules.isPacked || rules.blockBytes > 1) return planMerged(offsets, lengths, rules);
  const workers = clamp(offsets.length / RANGES_PER_BUSY_WORKER, 1, rules.workers);
  const partCost = workers * (LISTING_COST + (isAscending(offsets) ? 0 : SORTING_COST));
  return planCheaper(offsets, lengths, { ...rules, partCost });
}

type CostRules = PlanRules & { readonly partCost: number };

function planCheaper(offsets: Float64Array, lengths: Float64Array, rules: CostRules): Plan {
  const inOrder = planInOrder(offsets, lengths);
  if (inOrder.runs.offsets.length <= 1) return inOrder;
  if (offsets.length >= LEAST_SAMPLED && planSample(offsets, lengths, rules).isInOrder) {
    return inOrder;
  }
  const merged = planMerged(offsets, lengths, rules);
  const cost = ({ runs, packedBytes }: Plan): number =>
    packedBytes + runs.offsets.length * Math.max(rules.gapBytes, CALL_COST);
  const scattering = rules.partCost * offsets.length + SCATTER_COST_PER_BYTE * inOrder.packedBytes;
  return cost(merged) + scattering < cost(inOrder) ? merged : inOrder;
}

/** A share of the ranges, moved closer together so that they lie as densely as all of them do. */
function planSample(offsets: Float64Array, lengths: Float64Array, rules: CostRules): Plan {
  const count = Math.floor(offsets.length / SAMPLE_STEP);
  const [sampleOffsets, sampleLengths] = [new Float64Array(count), new Float64Array(count)];
  for (let index = 0; index < count; index++) {
    sampleOffsets[index] = Math.floor((offsets[SAMPLE_STEP * index] as number) / SAMPLE_STEP);
    sampleLengths[index] = lengths[SAMPLE_STEP * index] as number;
  }
  return planCheaper(sampleOffsets, sampleLengths, rules);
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

export function planInOrder(offsets: Float64Array, lengths: Float64Array): Plan {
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
  const { gapBytes } = rules;
  const mask = rules.blockBytes - 1;
  const order = ascendingOrder(offsets);
  const list = new RunList(order.length);
  const positions = new Float64Array(order.length);
  const partLengths = new Float64Array(order.length);
  let count = 0;
  let wantedBytes = 0;
  let fileEnd = 0;
  for (let rank = 0; rank < order.length; rank++) {
    const index = order[rank] as number;
    const offset = offsets[index] as number;
    const length = lengths[index] as number;
    if (length === 0) continue;
    const end = offset + length;
    const start = offset - (offset & mask);
    if (start > list.end + gapBytes) list.startRun(start);
    list.extendTo(end + (-end & mask));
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

/** The index of the run that holds a packed position. */
export function runAt({ positions }: Runs, position: number): number {
  return firstFrom(positions, position + 1, positions.length) - 1;
}
