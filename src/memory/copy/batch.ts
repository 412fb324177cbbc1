import { requireInteger, requireKnownOptions, UsageError } from "../../base/errors.js";
import { ascendingOrder } from "../../base/order.js";
import type { Memory } from "../buffer.js";
import type { Enqueue } from "../calls.js";
import { type Place, placeOf } from "../handle.js";
import type { Access, Mode } from "../ordering.js";
import { Span } from "../pool/allocation.js";
import type { Runtime } from "../runtime.js";
import { CopyList } from "./copy-list.js";
import { copyOrdinary } from "./host-array.js";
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
  least = Infinity;
  past = 0;
  #memory: Memory | undefined;
  #place: Place | undefined;
  #start = Infinity;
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
    if (memory !== this.#memory || !this.#place) {
      this.declare();
      this.#place = placeOf(this.runtime, memory);
      this.#memory = memory;
    }
    return this.#place;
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
    this.access.addRange(owner, offset + this.#start, offset + this.#end, this.mode);
    this.least = Math.min(this.least, address + this.#start);
    this.past = Math.max(this.past, address + this.#end);
    this.#start = Infinity;
    this.#end = 0;
  }
}

export function planBatch(
  runtime: Runtime,
  access: Access,
  copies: readonly BatchedCopy[],
): Enqueue {
  if (!Array.isArray(copies)) throw new UsageError("copyBatch takes an array of copies");
  const writes = new Side(runtime, access, "write", copies.length);
  const reads = new Side(runtime, access, "read", copies.length);
  const lengths = new Float64Array(copies.length);
  const direct = new CopyList(runtime);
  const crossings: Crossing[] = [];

  let index = 0;
  try {
    for (; index < copies.length; index++) {
      const copy = copies[index] as BatchedCopy;
      requireKnownOptions(copy, FIELDS);
      const [to, from] = [writes.placeOf(copy.to), reads.placeOf(copy.from)];
      const toOffset = requireInteger("toOffset", copy.toOffset ?? 0, 0, to.byteLength);
      const fromOffset = requireInteger("fromOffset", copy.fromOffset ?? 0, 0, from.byteLength);
      const rest = from.byteLength - fromOffset;
      const most = Math.min(rest, to.byteLength - toOffset);
      const length = requireInteger("byteLength", copy.byteLength ?? rest, 0, most);
      lengths[index] = length;
      writes.touch(index, toOffset, length);
      reads.touch(index, fromOffset, length);
      if (to instanceof Span && from instanceof Span) {
        direct.add(to, toOffset, from, fromOffset, length);
      } else {
        crossings.push(crossingOf(to.part(toOffset, length), from.part(fromOffset, length)));
      }
    }
  } catch (cause) {
    if (!(cause instanceof UsageError)) throw cause;
    throw new UsageError(`copy ${index}: ${cause.message}`, { cause });
  }
  writes.declare();
  reads.declare();
  requireIndependent(writes, reads, lengths);

  return (stream, signal) => {
    direct.enqueue(stream);
    if (crossings.length > 0) stream.runOnHost([], () => copyOrdinary(runtime, crossings, signal));
  };
}

/** The copies run at once, so the result of an overlap would be left to chance. */
function requireIndependent(writes: Side, reads: Side, lengths: Float64Array): void {
  const { addresses } = writes;
  const endOf = (index: number): number =>
    (addresses[index] as number) + (lengths[index] as number);
  const order = ascendingOrder(addresses);
  let [count, end] = [0, 0];
  for (const index of order) {
    if (lengths[index] === 0) continue;
    if ((addresses[index] as number) < end) {
      throw new UsageError(`copies ${order[count - 1]} and ${index} write to the same bytes`);
    }
    end = endOf(index);
    order[count++] = index;
  }
  if (reads.past <= writes.least || writes.past <= reads.least) return;

  let rank = 0;
  for (const index of ascendingOrder(reads.addresses)) {
    const start = reads.addresses[index] as number;
    while (rank < count && endOf(order[rank] as number) <= start) rank++;
    const writer = order[rank] as number;
    const length = lengths[index] as number;
    if (rank < count && length > 0 && (addresses[writer] as number) < start + length) {
      throw new UsageError(`copy ${writer} writes to bytes that copy ${index} reads`);
    }
  }
}
