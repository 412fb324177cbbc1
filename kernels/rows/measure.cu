// Finds the size of each row of a table with strings, and where each reference leads in it. Users
// can write to a table's offsets, so they are checked here, for the kernel that follows them.
#pragma once
#include "tile.h"

// The bytes that a string or wide decimal takes in its row, or NONE if its offsets are wrong.
INLINE u32 bytesTaken(const Job& job, const Item& item, const Chunk& chunk, u32 row) {
  if (item.codec == CODEC_DECIMAL_BYTES) return sizeof(u64[2]);
  u32 start = pointerTo<u32>(chunk.offsets)[row], end = pointerTo<u32>(chunk.offsets)[row + 1];
  u32 bytes = isValid(chunk, row) ? paddedLength(job, end - start) : 0;
  return start > end || end > chunk.textBytes ? NONE : bytes;
}

INLINE u32 measureRow(const Job& job, const Segment& segment, u32 row) {
  constexpr u32 AT_ONCE = 4; // Their loads overlap.
  const Item* items = pointerTo<Item>(job.references);
  const Chunk* chunks = pointerTo<Chunk>(job.chunks) + segment.firstChunk;
  u64 tableRow = segment.tableRow + row, end = job.fixedBytes;
  for (u32 first = 0; first < job.referenceCount; first += AT_ONCE) {
    u32 bytes[AT_ONCE], count = lesser(AT_ONCE, job.referenceCount - first);
#pragma unroll
    for (u32 i = 0; i < AT_ONCE; i++)
      if (i < count)
        bytes[i] = bytesTaken(job, items[first + i], chunks[items[first + i].column], row);
#pragma unroll
    for (u32 i = 0; i < AT_ONCE; i++) {
      if (i >= count) break;
      if (bytes[i] == NONE) {
        report(job.fault, tableRow, items[first + i].column, FAULT_BAD_OFFSETS);
        return 0;
      }
      if (first + i > 0) positionsOf(job, first + i)[tableRow] = end;
      end += bytes[i];
    }
  }
  u64 size = (end + 7) / 8 * 8;
  if (size > MOST_BATCH_BYTES) report(job.fault, tableRow, NONE, FAULT_ROW_TOO_LONG);
  return size;
}

KERNEL(6) rowsMeasure(Job job, u32* sizes) {
  forEachByLane(job.groupCount * TASK_ROWS, [&](u64 index) {
    u32 group = index / TASK_ROWS;
    const Segment& segment = segmentWith(job, group, &Segment::firstGroup);
    u32 row = (group - segment.firstGroup) * TASK_ROWS + index % TASK_ROWS;
    if (row < segment.count) sizes[segment.tableRow + row] = measureRow(job, segment, row);
  });
}
