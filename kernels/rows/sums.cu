// Turns lengths into offsets. Each block has one part of the list, of `each` lengths.
#pragma once
#include "../collectives.h"

INLINE RangeOf<u64> ownPart(u64 count, u64 each) {
  return {blockIndex() * each, lesser((blockIndex() + 1) * each, count)};
}

KERNEL(8) rowsSumParts(const u32* lengths, u64 count, u64 each, u64* partSums) {
  RangeOf<u64> part = ownPart(count, each);
  u64 sum = 0;
#pragma unroll 8
  for (u64 at = part.first + laneInBlock(); at < part.past; at += BLOCK_SIZE) sum += lengths[at];
  // In limbs, since the reduction has 32 bits.
  u64 total = 0;
  for (u32 shift = 0; shift < 64; shift += 22)
    total += (u64)blockReduce<Sum>(sum >> shift & 0x3fffff) << shift;
  if (laneInBlock() == 0) partSums[blockIndex()] = total;
}

// There is one more offset than there are lengths. Offsets wrap around at 32 bits.
KERNEL(8)
rowsPlaceParts(const u32* lengths, u64 count, u64 each, const u64* partSums, u32* offsets) {
  constexpr u32 ROUNDS = 4; // Their loads overlap.
  u32 earlier = 0;
  for (u32 part = laneInBlock(); part < blockIndex(); part += BLOCK_SIZE) earlier += partSums[part];
  RunningScan<Sum> scan = {blockReduce<Sum>(earlier)};

  RangeOf<u64> part = ownPart(count, each);
  for (u64 first = part.first; first < part.past; first += ROUNDS * BLOCK_SIZE) {
    auto indexAt = [&](u32 round) { return first + round * BLOCK_SIZE + laneInBlock(); };
    u32 own[ROUNDS];
#pragma unroll
    for (u32 round = 0; round < ROUNDS; round++)
      own[round] = indexAt(round) < part.past ? lengths[indexAt(round)] : 0;
#pragma unroll
    for (u32 round = 0; round < ROUNDS; round++) {
      u32 offset = scan.before(own[round]);
      if (indexAt(round) < part.past) offsets[indexAt(round)] = offset;
    }
  }
  if (part.past == count && laneInBlock() == 0) offsets[count] = scan.total;
}
