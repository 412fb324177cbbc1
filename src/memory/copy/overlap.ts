// The copies of a batch run at once, so the result of an overlap would be left to chance.
import { UsageError } from "../../base/errors.js";
import { ascendingOrder } from "../../base/order.js";

export interface WriteOrder {
  /** The indices of the writes that are not empty, in the order of their destinations. */
  readonly order: Int32Array;
  /** Two that overlap. The order then stops short. */
  readonly clash?: readonly [number, number];
}

export function orderWrites(writes: Float64Array, lengths: Float64Array): WriteOrder {
  // Two that start closer together than the shortest is long overlap in either order.
  const order = ascendingOrder(writes, shortestOf(lengths));
  let count = 0;
  let end = 0;
  for (let rank = 0; rank < order.length; rank++) {
    const index = order[rank] as number;
    const start = writes[index] as number;
    if (lengths[index] === 0) continue;
    if (start < end) return { order, clash: [order[count - 1] as number, index] };
    end = start + (lengths[index] as number);
    order[count++] = index;
  }
  return { order: order.subarray(0, count) };
}

/** `noun` says what the writes are, for the message. */
export function requireDistinctWrites(
  writes: Float64Array,
  lengths: Float64Array,
  noun: string,
): Int32Array {
  const { order, clash } = orderWrites(writes, lengths);
  if (clash) throw new UsageError(`${noun} ${clash.join(" and ")} write to the same bytes`);
  return order;
}

function shortestOf(lengths: Float64Array): number {
  let shortest = 2 ** 32;
  for (let index = 0; index < lengths.length; index++) {
    const length = lengths[index] as number;
    if (length > 0 && length < shortest) shortest = length;
  }
  return shortest;
}

export function requireUnwrittenReads(
  reads: Float64Array,
  writes: Float64Array,
  lengths: Float64Array,
  writers: Int32Array,
): void {
  const endOf = (index: number): number => (writes[index] as number) + (lengths[index] as number);
  let rank = 0;
  for (const index of ascendingOrder(reads)) {
    const [start, length] = [reads[index] as number, lengths[index] as number];
    while (rank < writers.length && endOf(writers[rank] as number) <= start) rank++;
    const writer = writers[rank];
    if (writer !== undefined && length > 0 && (writes[writer] as number) < start + length) {
      throw new UsageError(`copy ${writer} writes to bytes that copy ${index} reads`);
    }
  }
}
