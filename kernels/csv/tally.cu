// Looks at values without converting them, for guesses, notes and errors.
#pragma once
#include "reading.h"
#include "task.h"
#include "usual.h"

// The text columns that are looked at hold mostly plain numbers.
INLINE u32 kindsOf(const Fields& fields, Field field, Reading reading, const u8* spellings) {
  if (field.length() == 0) return 0;
  if (reading.target == TARGET_FLOAT64 && !reading.isCustom) {
    Value usual =
        readUsualValue<TARGET_FLOAT64>(fields.text + field.start, field.length(), reading);
    if (usual.kinds != PLAIN_TEXT) return usual.kinds;
  }
  return readAnyValue(fields.text, field, fields.dialect.quote, reading, spellings).kinds;
}

KERNEL(3)
csvTally(const u8* text, Bounds bounds, Dialect dialect, const u32* fieldStarts,
         const u32* rowStarts, const u32* rowEnds, u32 width, u32 rowCount, const u8* spellings,
         u32 taskRows, TallyJob* jobs, u32 jobCount) {
  Rows rows = {{{bounds, text, dialect}, fieldStarts}, rowStarts, rowEnds, width};
  forEachTask(rowCount, taskRows, jobCount, [&](Task task) {
    TallyJob& job = jobs[task.index];
    Reading reading = bitCast<Reading>(job.reading);
    u32 past = task.range.past;
    u32 seen = 0, counts[COUNTED_KINDS] = {};
    for (u32 first = task.range.first; first < past; first += WARP_SIZE) {
      u32 row = first + laneIndex(), kinds = 0;
      if (row < past) kinds = kindsOf(rows.fields, rows.cell(row, job.column), reading, spellings);
#pragma unroll
      for (u32 bit = 0; bit < COUNTED_KINDS; bit++) counts[bit] += kinds >> bit & 1;
      for (u32 fresh = warpReduce<Union>(kinds) & ~seen; fresh; fresh &= fresh - 1) {
        u32 bit = trailingZeros(fresh), lane = trailingZeros(warpBallot(kinds >> bit & 1));
        if (laneIndex() == lane && ~row > job.firsts[bit]) atomicMaxTo(&job.firsts[bit], ~row);
        seen |= 1u << bit;
      }
    }
#pragma unroll
    for (u32 bit = 0; bit < COUNTED_KINDS; bit++) {
      if (!(seen >> bit & 1)) continue;
      u32 count = warpReduce<Sum>(counts[bit]);
      if (laneIndex() == 0) atomicAddTo(&job.counts[bit], count);
    }
    if (laneIndex() == 0 && seen & ~job.kinds) atomicOrTo(&job.kinds, seen);
  });
}

// The landmarks are in file order, and each gets a warp. A column of NONE is a whole record, and
// then `rowStarts` lists the records.
KERNEL(4)
csvLocate(const u8* text, Bounds bounds, Dialect dialect, const u32* fieldStarts,
          const u32* rowStarts, Landmark* landmarks, u32 count, u32 countsLines) {
  Fields fields = {{bounds, text, dialect}, fieldStarts};
  auto fieldOf = [&](const Landmark& landmark) -> Field {
    u32 first = rowStarts[landmark.row];
    if (landmark.column != NONE) return fields.at(first + landmark.column);
    return {fieldStarts[first], fields.at(rowStarts[landmark.row + 1] - 1).end};
  };
  forEachByWarp(count, [&](u32 index) {
    Landmark& own = landmarks[index];
    Field field = fieldOf(own);
    u32 start = index > 0 ? fieldOf(landmarks[index - 1]).start : bounds.begin;
    if (!countsLines) start = field.start;
    u32 lineEnds =
        warpReduce<Sum>(countLineEnds(fields, start, field.start, laneIndex(), WARP_SIZE));
    u32 length = lesser(field.length(), EXCERPT_BYTES);
    for (u32 i = laneIndex(); i < length; i += WARP_SIZE)
      ((u8*)own.text)[i] = text[field.start + i];
    if (laneIndex() == 0) own.lineEnds = lineEnds, own.length = length;
  });
}
