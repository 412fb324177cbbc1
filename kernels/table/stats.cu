// Summarizes each part of each chunk, and then merges the parts of each column.
#pragma once
#include "contract.h"
#include "../parts.h"
#include "summaries.h"

struct alignas(8) SummarySlot {
  u32 words[SUMMARY_BYTES / 4];

  template <class Summary> INLINE Summary& as() {
    static_assert(sizeof(Summary) <= SUMMARY_BYTES, "the summary outgrew its slot");
    return *(Summary*)words;
  }
};

// Outside the template, since each of its forms would have a tile of its own.
INLINE SummarySlot* blockSlots() {
  SHARED SummarySlot slots[BLOCK_SIZE];
  return slots;
}

// Merges the summaries of all the block's lanes into `result`.
template <class Summary> INLINE void mergeBlock(Summary own, SummarySlot& result) {
  SummarySlot* slots = blockSlots();
  u32 lane = laneInBlock();
  for (u32 distance = BLOCK_SIZE / 2; distance > 0; distance /= 2) {
    if (lane >= distance && lane < 2 * distance) slots[lane].as<Summary>() = own;
    syncBlock();
    if (lane < distance) own.merge(slots[lane + distance].as<Summary>());
  }
  if (lane == 0) result.as<Summary>() = own;
  syncBlock(); // The block's next task writes the slots again.
}

// Calls `body(summary, column)` with an empty summary and a column of the right types.
template <class Body> INLINE void withType(u32 type, ColumnBuffers buffers, Body body) {
  switch (type) {
  case TYPE_bool: return body(Integers<i64>{}, Column<bool>{buffers});
  case TYPE_int8: return body(Integers<i64>{}, Column<i8>{buffers});
  case TYPE_int16: return body(Integers<i64>{}, Column<i16>{buffers});
  case TYPE_date32:
  case TYPE_decimal32:
  case TYPE_int32: return body(Integers<i64>{}, Column<i32>{buffers});
  case TYPE_timestamp:
  case TYPE_duration:
  case TYPE_decimal64:
  case TYPE_int64: return body(Integers<i64>{}, Column<i64>{buffers});
  case TYPE_uint8: return body(Integers<i64>{}, Column<u8>{buffers});
  case TYPE_uint16: return body(Integers<i64>{}, Column<u16>{buffers});
  case TYPE_uint32: return body(Integers<i64>{}, Column<u32>{buffers});
  case TYPE_uint64: return body(Integers<u64>{}, Column<u64>{buffers});
  case TYPE_float32: return body(Floats{}, Column<float>{buffers});
  case TYPE_float64: return body(Floats{}, Column<double>{buffers});
  case TYPE_decimal128: return body(Decimals{}, Column<Decimal128>{buffers});
  case TYPE_binary:
  case TYPE_utf8: return body(Texts{}, Column<Text>{buffers});
  }
}

template <class T> INLINE T valueAt(Column<T> column, u32 row, u32) { return column[row]; }

// Users can write to the offsets, so they are kept within the text.
INLINE Text valueAt(Column<Text> column, u32 row, u32 textBytes) {
  u32 end = lesser((u32)column.offsets[row + 1], textBytes);
  u32 start = lesser((u32)column.offsets[row], end);
  return {(const u8*)column.values + start, end - start};
}

KERNEL(4) tableSummarize(const StatsJob* jobs, u32 jobCount, u32 parts, SummarySlot* partials) {
  forEachPart(jobCount, parts, [&](u32 index, u32 part) {
    StatsJob job = jobs[index];
    Range rows = partOf(job.count, part, parts);
    ColumnBuffers buffers = {(void*)job.values, (u8*)job.validity, (i32*)job.offsets, job.count};
    withType(job.type, buffers, [&](auto summary, auto column) {
#pragma unroll 4
      for (u32 row = rows.first + laneInBlock(); row < rows.past; row += BLOCK_SIZE) {
        auto value = valueAt(column, row, job.textBytes); // Loaded first, so that loads overlap.
        if (column.isValid(row)) summary.add(value);
      }
      mergeBlock(summary, partials[(u64)index * parts + part]);
    });
  });
}

// The jobs of a column are consecutive.
KERNEL(4)
tableMergeSummaries(const StatsJob* jobs, u32 columns, u32 chunks, u32 parts, SummarySlot* partials,
                    SummarySlot* results) {
  forEachPart(columns, 1, [&](u32 column, u32) {
    SummarySlot* own = partials + (u64)column * chunks * parts;
    withType(jobs[column * chunks].type, {}, [&](auto summary, auto) {
      for (u32 part = laneInBlock(); part < chunks * parts; part += BLOCK_SIZE)
        summary.merge(own[part].as<decltype(summary)>());
      mergeBlock(summary, results[column]);
    });
  });
}
