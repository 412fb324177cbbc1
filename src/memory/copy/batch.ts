import { requireInteger, requireKnownOptions, UsageError, wrongAt } from "../../base/errors.js";
import type { Memory } from "../buffer.js";
import type { Enqueue } from "../calls.js";
import { type Place, placeOf } from "../handle.js";
import type { Access, Mode } from "../ordering.js";
import type { Runtime } from "../runtime.js";
import { CopyList } from "./copy-list.js";
import { copyOrdinary } from "./host-array.js";
import { requireDistinctWrites, requireUnwrittenReads } from "./overlap.js";
import { type Crossing, crossingOf } from "./staging.js";

export interface BatchedCopy {
  readonly to: Memory;
  readonly from: Memory;
  readonly toOffset?: number;
  readonly fromOffset?: number;
  /** By default, the rest of `from`. */
  readonly byteLength?: number;
}

const FIELDS = ["to", "from", "toOffset", "fromOffset", "byteLength"];

/** The sources or the destinations of a batch. Neighbours mostly name the same memory. */
class Side {
  readonly addresses: Float64Array;
  /** The bounds of the addresses that have been declared. */
  least = Infinity;
  past = 0;
  #memory: Memory | undefined;
  #place: Place | undefined;
  #start = 0;
  #end = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly access: Access,
    private readonly mode: Mode,
    count: number,
  ) {
    this.addresses = new Float64Array(count);
  }

  placeOf(memory: Memory): Place {
    return (memory === this.#memory && this.#place) || this.#moveTo(memory);
  }

  /** Copy `index` touches this range of the last place. */
  touch(index: number, offset: number, byteLength: number): void {
    this.addresses[index] = (this.#place as Place).address + offset;
    if (offset < this.#start) this.#start = offset;
    if (offset + byteLength > this.#end) this.#end = offset + byteLength;
  }

  declare(): void {
    if (!this.#place) return;
    const { owner, offset, address } = this.#place;
    this.access.addRange(owner, offset + this.#start, offset + this.#end, this.mode, true);
    this.least = Math.min(this.least, address + this.#start);
    this.past = Math.max(this.past, address + this.#end);
  }

  #moveTo(memory: Memory): Place {
    this.declare();
    this.#place = placeOf(this.runtime, memory);
    this.#memory = memory;
    this.#start = this.#place.byteLength;
    this.#end = 0;
    return this.#place;
  }
}

class Batch {
  readonly writes: Side;
  readonly reads: Side;
  readonly lengths: Float64Array;
  readonly direct: CopyList;
  readonly crossings: Crossing[] = [];

  constructor(runtime: Runtime, access: Access, count: number) {
    this.writes = new Side(runtime, access, "write", count);
    this.reads = new Side(runtime, access, "read", count);
    this.lengths = new Float64Array(count);
    this.direct = access.held.use(new CopyList(runtime, count));
  }

  /** This runs for each of many thousand copies, so it allocates nothing. */
  add(index: number, copy: BatchedCopy): void {
    if (!hasOnlyFields(copy)) requireKnownOptions(copy, FIELDS);
    const to = this.writes.placeOf(copy.to);
    const from = this.reads.placeOf(copy.from);
    const toOffset = requireInteger("toOffset", copy.toOffset ?? 0, 0, to.byteLength);
    const fromOffset = requireInteger("fromOffset", copy.fromOffset ?? 0, 0, from.byteLength);
    const rest = from.byteLength - fromOffset;
    const most = Math.min(rest, to.byteLength - toOffset);
    const length = requireInteger("byteLength", copy.byteLength ?? rest, 0, most);
    this.lengths[index] = length;
    this.writes.touch(index, toOffset, length);
    this.reads.touch(index, fromOffset, length);
    if (to.isOrdinary || from.isOrdinary) {
      this.crossings.push(crossingOf(to.part(toOffset, length), from.part(fromOffset, length)));
    } else {
      this.direct.add(to, toOffset, from, fromOffset, length);
    }
  }
}

// Several times faster than looking each key up in a list.
function hasOnlyFields(copy: BatchedCopy): boolean {
  for (const key in copy) {
    const isOffset = key === "toOffset" || key === "fromOffset";
    if (!(key === "to" || key === "from" || isOffset || key === "byteLength")) return false;
  }
  return typeof copy === "object" && copy !== null;
}

export function planBatch(
  runtime: Runtime,
  access: Access,
  copies: readonly BatchedCopy[],
): Enqueue {
  if (!Array.isArray(copies)) throw new UsageError("copyBatch takes an array of copies");
  const batch = new Batch(runtime, access, copies.length);
  let index = 0;
  try {
    for (; index < copies.length; index++) batch.add(index, copies[index]);
  } catch (cause) {
    throw wrongAt(`copy ${index}`, cause);
  }

  const { writes, reads, lengths, direct, crossings } = batch;
  writes.declare();
  reads.declare();
  const writers = requireDistinctWrites(writes.addresses, lengths, "copies");
  if (reads.least < writes.past && writes.least < reads.past) {
    requireUnwrittenReads(reads.addresses, writes.addresses, lengths, writers);
  }
  return (stream, signal) => {
    direct.enqueue(stream);
    if (crossings.length > 0) stream.runOnHost([], () => copyOrdinary(runtime, crossings, signal));
  };
}
