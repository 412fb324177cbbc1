// A task is some neighbouring rows of one column, so a warp runs one type's code, its stores
// coalesce and a ballot makes the validity word.
#pragma once
#include "field.h"
#include "value.h"

struct Task {
  u32 index, group; // Of its job, and among that job's tasks.
  Range range;
};

// `taskRows` is a multiple of 32. Columns vary fastest, so the warps of a block read the same
// lines.
template <class Body> INLINE void forEachTask(u32 rowCount, u32 taskRows, u32 jobCount, Body body) {
  u32 groups = (rowCount + taskRows - 1) / taskRows;
  forEachByWarp(groups * jobCount, [&](u32 task) {
    u32 group = task / jobCount, first = group * taskRows;
    body(Task{task % jobCount, group, {first, lesser(first + taskRows, rowCount)}});
  });
}

// Where one job's results go.
struct Output {
  u8* values;
  u32* validity;
  u32* unusual; // A bit for each row that csvConvert leaves to csvConvertUnusual.

  INLINE Output(const ColumnJob& job, u32 index, u32 rowCount, u8* output, u32* allUnusual)
      : values(output + job.valuesAt), validity((u32*)(output + job.validityAt)),
        unusual(allUnusual + (u64)index * ((rowCount + 31) / 32)) {}

  INLINE void store(u32 row, Value value, u32 size) const {
    struct alignas(16) Halves {
      u64 low, high;
    };
    if (size == 8) ((u64*)values)[row] = value.bits;
    else if (size == 16) ((Halves*)values)[row] = {value.bits, value.highBits};
    else if (size == 4) ((u32*)values)[row] = value.bits;
    else if (size == 2) ((u16*)values)[row] = value.bits;
    else values[row] = value.bits;
  }
};

INLINE void report(ColumnJob& job, u32 kinds, u32 nulls) {
  if (kinds & ~job.kinds) atomicOrTo(&job.kinds, kinds);
  if (laneIndex() == 0 && nulls > 0) atomicAddTo(&job.nullCount, nulls);
}
