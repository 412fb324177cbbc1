// Moves ranges of rows between chunks: the bitmaps and offsets, which a plain copy cannot move.
// Users can write to any buffer, so no value that is read here decides an address unchecked.
#pragma once
#include "contract.h"
#include "../parts.h"

// Up to 32 bits, from any position. Only the bytes that hold them are read.
INLINE u32 readBits(const u8* bits, u64 first, u32 count) {
  u64 gathered = 0;
  for (u32 byte = 0; 8 * byte < first % 8 + count; byte++)
    gathered |= (u64)bits[first / 8 + byte] << 8 * byte;
  return gathered >> first % 8;
}

// Copies bits into words that start as zeros, and counts those that are set. Without a source they
// all are.
KERNEL(4) tableMoveBits(BitsJob* jobs, u32 jobCount, u32 parts) {
  forEachPart(jobCount, parts, [&](u32 index, u32 part) {
    const BitsJob& job = jobs[index];
    u32* to = (u32*)job.to + job.toBit / 32;
    u32 skipped = job.toBit % 32, setBits = 0;
    Range words = partOf((skipped + job.count + 31) / 32, part, parts);
    for (u32 word = words.first + laneInBlock(); word < words.past; word += BLOCK_SIZE) {
      u32 first = greater(32 * word, skipped) - skipped;
      u32 count = lesser(32 * word + 32 - skipped, job.count) - first;
      u32 bits = job.from ? readBits((const u8*)job.from, job.fromBit + first, count) : ~0u;
      bits &= (1ull << count) - 1;
      setBits += countBits(bits);
      if (count == 32) to[word] = bits;
      else atomicOrTo(to + word, bits << (word == 0 ? skipped : 0)); // Another job has the rest.
    }
    setBits = warpReduce<Sum>(setBits);
    if (laneIndex() == 0 && setBits > 0) atomicAddTo(&jobs[index].setBits, setBits);
  });
}

// Copies offsets so that they start at `base`, and finds the first row whose text is out of place.
// The first offset is there already: the output starts as zeros, or the job before wrote it.
KERNEL(4) tableMoveOffsets(OffsetsJob* jobs, u32 jobCount, u32 parts) {
  forEachPart(jobCount, parts, [&](u32 index, u32 part) {
    OffsetsJob& job = jobs[index];
    const u32* from = (const u32*)job.from;
    u64 to = job.to, shift = job.base - from[0];
    u32 textBytes = job.textBytes, offsetBytes = job.offsetBytes;
    Range rows = partOf(job.count, part, parts);
    for (u32 row = rows.first + laneInBlock(); row < rows.past; row += BLOCK_SIZE) {
      if (offsetBytes == 8) ((u64*)to)[row + 1] = from[row + 1] + shift;
      else ((u32*)to)[row + 1] = from[row + 1] + shift;
      if (from[row] > from[row + 1] || from[row + 1] > textBytes) atomicMinTo(&job.badRow, row);
    }
    if (part == 0 && laneInBlock() == 0) job.first = from[0], job.last = from[job.count];
  });
}
