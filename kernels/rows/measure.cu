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
  u32 start, end, validity;

  INLINE void load(const Measured& measured, u32 row) {
    start = 0, end = sizeof(u64[2]), validity = ~0u;
    if (!measured.offsets) return;
    start = pointerTo<u32>(measured.offsets)[row], end = pointerTo<u32>(measured.offsets)[row + 1];
    if (measured.validity) validity = pointerTo<u32>(measured.validity)[row / 32];
  }
  INLINE u32 bytes(const Job& job, u32 row) const {
    return validity >> row % 32 & 1 ? paddedLength(job, end - start) : 0;
  }
};

// Measures TURNS of a segment's rows in each lane.
template <u32 TURNS> struct RowMeasurer : WarpRows {
  static constexpr u32 COLUMNS_AT_ONCE = TURNS > 1 ? 1 : 8; // So that loads overlap.
  const Job& job;
  const Segment& segment;
  u64 ends[TURNS];

  INLINE Measured lookUp(u32 reference) const {
    u32 column = pointerTo<Item>(job.references)[reference].column;
    Chunk chunk = pointerTo<Chunk>(job.chunks)[segment.firstChunk + column];
    return {chunk.offsets, chunk.validity, chunk.offsets ? chunk.textBytes : NONE, column};
  }

  INLINE void add(u32 reference, u32 column, u32 textBytes, const Taken (&taken)[TURNS]) {
#pragma unroll 4
    for (u32 turn = 0; turn < TURNS; turn++) {
      u32 row = rowOf(turn);
      if (isRow(turn) && reference > 0)
        positionsOf(job, reference)[segment.tableRow + row] = ends[turn];
      if (taken[turn].start > taken[turn].end || taken[turn].end > textBytes)
        report(job.fault, segment.tableRow + row, column, FAULT_BAD_OFFSETS);
      else ends[turn] += taken[turn].bytes(job, row);
    }
  }

  // The lanes look up a column each, and then share them.
  INLINE void addReferences(u32 first, u32 count) {
    Measured own = lookUp(first + lesser(laneIndex(), count - 1));
    for (u32 lane = 0; lane < count; lane += COLUMNS_AT_ONCE) {
      Taken taken[COLUMNS_AT_ONCE][TURNS];
#pragma unroll
      for (u32 i = 0; i < COLUMNS_AT_ONCE; i++) {
        if (lane + i >= count) break;
        Measured measured = broadcast(own, lane + i);
#pragma unroll 4
        for (u32 turn = 0; turn < TURNS; turn++) taken[i][turn].load(measured, rowOf(turn));
      }
#pragma unroll
      for (u32 i = 0; i < COLUMNS_AT_ONCE; i++) {
        if (lane + i >= count) break;
        u32 column = shuffle(own.column, lane + i), textBytes = shuffle(own.textBytes, lane + i);
        add(first + lane + i, column, textBytes, taken[i]);
      }
    }
  }

  INLINE void run(u32* sizes) {
    for (u64& end : ends) end = job.fixedBytes;
    for (u32 first = 0; first < job.referenceCount; first += WARP_SIZE)
      addReferences(first, lesser(WARP_SIZE, job.referenceCount - first));
#pragma unroll 4
    for (u32 turn = 0; turn < TURNS; turn++) {
      u64 size = (ends[turn] + 7) / 8 * 8, row = segment.tableRow + rowOf(turn);
      if (size > MOST_BATCH_BYTES) report(job.fault, row, NONE, FAULT_ROW_TOO_LONG);
      if (isRow(turn)) sizes[row] = size;
    }
  }
};

template <u32 TURNS> INLINE void measureRows(const Job& job, u32* sizes) {
  constexpr u32 TASKS_PER_GROUP = ROWS_PER_LANE / TURNS;
  forEachByWarp(job.groupCount * TASKS_PER_GROUP, [&](u64 task) {
    u32 group = task / TASKS_PER_GROUP;
    const Segment& segment = segmentWith(job, group, &Segment::firstGroup);
    u32 row = (group - segment.firstGroup) * TASK_ROWS + task % TASKS_PER_GROUP * TURNS * WARP_SIZE;
    if (row < segment.count) RowMeasurer<TURNS>{{row, segment.count}, job, segment}.run(sizes);
  });
}

KERNEL(4) rowsMeasure(Job job, u32* sizes) { measureRows<ROWS_PER_LANE>(job, sizes); }

// A table of many strings may have too few rows to keep a GPU busy with whole groups of them.
KERNEL(3) rowsMeasureWide(Job job, u32* sizes) {
  measureRows<WIDE_TASK_ROWS / WARP_SIZE>(job, sizes);
}
