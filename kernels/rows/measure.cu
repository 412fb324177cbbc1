// Finds the size of each row of a table with strings, and where each reference leads in it. Users
// can write to a table's offsets, so they are checked here, for the kernel that follows them.
#pragma once
#include "tile.h"

// A column of strings, or without offsets one of wide decimals.
struct Measured {
  u64 offsets, validity;
  u32 textBytes, column;
};

// What a row's value takes. Nothing waits for the loads until the bytes are asked for.
struct Taken {
  u32 start = 0, end = sizeof(u64[2]), validity = ~0u;

  INLINE void load(const Measured& measured, u32 row) {
    if (!measured.offsets) return;
    start = pointerTo<u32>(measured.offsets)[row], end = pointerTo<u32>(measured.offsets)[row + 1];
    if (measured.validity) validity = pointerTo<u32>(measured.validity)[row / 32];
  }
  INLINE u32 bytes(const Job& job, u32 row) const {
    return validity >> row % 32 & 1 ? paddedLength(job, end - start) : 0;
  }
};

// The whole warp calls this. Its lanes look up a column each, and then share them.
INLINE u32 measureRow(const Job& job, const Segment& segment, u32 row, bool isRow) {
  constexpr u32 AT_ONCE = WARP_SIZE > 1 ? 4 : 1;
  u64 tableRow = segment.tableRow + row, end = job.fixedBytes;
  for (u32 first = 0; first < job.referenceCount; first += WARP_SIZE) {
    u32 count = lesser(WARP_SIZE, job.referenceCount - first);
    Measured own = {0, 0, NONE};
    if (laneIndex() < count) {
      u32 column = pointerTo<Item>(job.references)[first + laneIndex()].column;
      Chunk chunk = pointerTo<Chunk>(job.chunks)[segment.firstChunk + column];
      if (chunk.offsets) own = {chunk.offsets, chunk.validity, chunk.textBytes, column};
    }
    for (u32 lane = 0; lane < count; lane += AT_ONCE) {
      Taken taken[AT_ONCE];
#pragma unroll
      for (u32 i = 0; i < AT_ONCE; i++)
        if (lane + i < count) taken[i].load(broadcast(own, lane + i), row);
#pragma unroll
      for (u32 i = 0; i < AT_ONCE; i++) {
        if (lane + i >= count) break;
        u32 textBytes = shuffle(own.textBytes, lane + i), column = shuffle(own.column, lane + i);
        if (taken[i].start > taken[i].end || taken[i].end > textBytes) {
          report(job.fault, tableRow, column, FAULT_BAD_OFFSETS);
          continue;
        }
        if (isRow && first + lane + i > 0) positionsOf(job, first + lane + i)[tableRow] = end;
        end += taken[i].bytes(job, row);
      }
    }
  }
  u64 size = (end + 7) / 8 * 8;
  if (size > MOST_BATCH_BYTES) report(job.fault, tableRow, NONE, FAULT_ROW_TOO_LONG);
  return size;
}

// A warp has a row for each lane. Past the last row, a lane measures that again.
KERNEL(5) rowsMeasure(Job job, u32* sizes) {
  forEachByWarp(job.groupCount * ROWS_PER_LANE, [&](u64 task) {
    u32 group = task / ROWS_PER_LANE;
    const Segment& segment = segmentWith(job, group, &Segment::firstGroup);
    u32 row = (group - segment.firstGroup) * TASK_ROWS + rowAt(task % ROWS_PER_LANE);
    if (row - laneIndex() >= segment.count) return;
    u32 size = measureRow(job, segment, lesser(row, segment.count - 1), row < segment.count);
    if (row < segment.count) sizes[segment.tableRow + row] = size;
  });
}
