import { type ByteRange, rangesOf } from "../../base/bytes.js";
import { firstFrom } from "../../base/order.js";
import type { Parts, Plan } from "./plan.js";

/** A range of the packed bytes, and the ranks of the parts that reach into it. */
export interface Window extends ByteRange {
  readonly ranks: Int32Array;
}

export function* windowsOf({ packedBytes, parts }: Plan, windowBytes: number): Generator<Window> {
  let ranks: Int32Array = new Int32Array(0);
  let first = 0;
  for (const { offset, length } of rangesOf(packedBytes, windowBytes)) {
    const past = firstFrom(parts.positions, offset + length, parts.indices.length);
    ranks = ranksFrom(parts, offset, ranks, first, past);
    first = past;
    yield { offset, length, ranks };
  }
}

/** Those of the earlier ranks that reach `position`, then the new ones. */
function ranksFrom(
  { positions, lengths }: Parts,
  position: number,
  earlier: Int32Array,
  first: number,
  past: number,
): Int32Array {
  const carried: number[] = [];
  for (let at = 0; at < earlier.length; at++) {
    const rank = earlier[at] as number;
    if ((positions[rank] as number) + (lengths[rank] as number) > position) carried.push(rank);
  }
  const ranks = new Int32Array(carried.length + past - first);
  ranks.set(carried);
  for (let rank = first; rank < past; rank++) ranks[carried.length + rank - first] = rank;
  return ranks;
}
