// Converts fields column by column. A task is some neighbouring rows of one column, so a warp runs
// one type's code, its stores coalesce and a ballot makes the validity word.
//
// Each column is converted to the type that the host guessed, and reports the kinds of value that
// it held. Where those contradict the guess the output is meaningless, and the host converts again.
#pragma once
#include "reading.h"
#include "text.h"

template <u32 TARGET> INLINE void store(u8* values, u32 row, Value value, Reading reading) {
  u32 size = TARGET == TARGET_SCALED                             ? reading.size
             : TARGET == TARGET_DATE || TARGET == TARGET_FLOAT32 ? 4
                                                                 : 8;
  struct alignas(16) Halves {
    u64 low, high;
  };
  if (size == 16) ((Halves*)values)[row] = {value.bits, value.highBits};
  else if (size == 8) ((u64*)values)[row] = value.bits;
  else if (size == 4) ((u32*)values)[row] = value.bits;
  else if (size == 2) ((u16*)values)[row] = value.bits;
  else values[row] = value.bits;
}

struct Task {
  const Rows& rows;
  const Marks* marks; // Null if the text has no quotes.
  const u8* spellings;
  Range range;
  u32 column;
  Reading reading;
  u8* values;
  u32* validity;
  TextPiece* pieces;
};

struct TaskResult {
  u32 kinds, nulls, textBytes;
};

INLINE bool isNullText(const Task& task, Field field) {
  const Fields& fields = task.rows.fields;
  return field.length() == 0 || (task.rows.width == 1 && isBlank(fields.text, field)) ||
         (task.reading.isCustom &&
          spellsNull(fields.text, field, fields.dialect.quote, task.spellings));
}

template <u32 TARGET> INLINE TaskResult convertRows(const Task& task) {
  TaskResult result = {};
  for (u32 first = task.range.first; first < task.range.past; first += 32) {
    u32 validBits = 0, trueBits = 0, count = lesser(task.range.past - first, 32u);
    for (u32 bit = 0; bit < count; bit += WARP_SIZE) {
      u32 row = first + bit + laneIndex();
      bool isValid = false, isTrue = false;
      if (row < task.range.past) {
        Field field = task.rows.cell(row, task.column);
        if (TARGET == TARGET_TEXT) {
          isValid = !isNullText(task, field);
          TextPiece piece =
              isValid ? measureText(task.rows.fields, task.marks, field) : TextPiece{};
          task.pieces[row] = piece;
          result.textBytes += piece.length;
        } else {
          Value value = readValue<TARGET>(task.rows.fields, field, task.reading, task.spellings);
          result.kinds |= value.kinds;
          isValid = !value.isNull();
          isTrue = value.bits != 0;
          if (TARGET != TARGET_BOOL) store<TARGET>(task.values, row, value, task.reading);
        }
      }
      validBits |= warpBallot(isValid) << bit;
      if (TARGET == TARGET_BOOL) trueBits |= warpBallot(isTrue) << bit;
    }
    result.nulls += count - countBits(validBits);
    if (laneIndex() == 0) {
      task.validity[first / 32] = validBits;
      if (TARGET == TARGET_BOOL) ((u32*)task.values)[first / 32] = trueBits;
    }
  }
  return result;
}

INLINE TaskResult convertTask(const Task& task) {
  switch (task.reading.target) {
  case TARGET_BOOL: return convertRows<TARGET_BOOL>(task);
  case TARGET_WHOLE: return convertRows<TARGET_WHOLE>(task);
  case TARGET_SCALED: return convertRows<TARGET_SCALED>(task);
  case TARGET_FLOAT32: return convertRows<TARGET_FLOAT32>(task);
  case TARGET_FLOAT64: return convertRows<TARGET_FLOAT64>(task);
  case TARGET_DATE: return convertRows<TARGET_DATE>(task);
  case TARGET_TIMESTAMP: return convertRows<TARGET_TIMESTAMP>(task);
  case TARGET_DURATION: return convertRows<TARGET_DURATION>(task);
  default: return convertRows<TARGET_TEXT>(task);
  }
}

// `taskRows` is a multiple of 32. Text jobs come first and are only measured: `pieces` gets an
// entry for each of their rows, and `taskBytes` one for each of their tasks.
KERNEL(4)
csvConvert(const u8* text, Bounds bounds, Dialect dialect, const u32* fieldStarts,
           const u32* rowStarts, const u32* rowEnds, u32 width, u32 rowCount, const Marks* marks,
           const u8* spellings, u32 taskRows, ColumnJob* jobs, u32 jobCount, u8* output,
           TextPiece* pieces, u32* taskBytes) {
  Rows rows = {{{bounds, text, dialect}, fieldStarts}, rowStarts, rowEnds, width};
  u32 groups = (rowCount + taskRows - 1) / taskRows;
  // Columns vary fastest, so the warps of a block read the same lines of text.
  forEachByWarp(groups * jobCount, [&](u32 task) {
    u32 group = task / jobCount, index = task % jobCount;
    ColumnJob& job = jobs[index];
    Range range = {group * taskRows, lesser((group + 1) * taskRows, rowCount)};
    Reading reading = bitCast<Reading>(job.reading);
    TaskResult result =
        convertTask({rows, marks, spellings, range, job.column, reading, output + job.valuesAt,
                     (u32*)(output + job.validityAt), pieces + (u64)index * rowCount});

    if (reading.target == TARGET_TEXT) {
      u32 bytes = warpReduce<Sum>(result.textBytes);
      if (laneIndex() == 0) taskBytes[index * groups + group] = bytes;
    }
    if (result.kinds & ~job.kinds) atomicOrTo(&job.kinds, result.kinds);
    if (laneIndex() == 0 && result.nulls > 0) atomicAddTo(&job.nullCount, result.nulls);
  });
}
