// Converts fields column by column. A task is some neighbouring rows of one column, so a warp runs
// one type's code, its stores coalesce and a ballot makes the validity word.
//
// Each column is converted to the type that the host guessed, and reports the kinds of value that
// it held. Where those contradict the guess the output is meaningless, and the host converts again.
#pragma once
#include "date.h"
#include "field.h"
#include "number.h"
#include "text.h"
#include "words.h"

// Reads a field of any kind, with quotes or spaces around it.
RARE Value readAnyValue(const u8* text, Field field, bool asFloat) {
  field = withoutSpaces(text, field);
  if (field.length() >= 2 && text[field.start] == '"' && text[field.end - 1] == '"')
    field = withoutSpaces(text, {field.start + 1, field.end - 1});
  const u8* start = text + field.start;
  u32 length = field.length();
  if (length == 0) return nullValue();

  Value value = readDate(start, length);
  if (value.kinds == KIND_TEXT) value = readNumber(start, length, asFloat);
  if (value.kinds == KIND_TEXT) value = readBool(start, length);
  if (value.kinds == KIND_TEXT) value = readNonFinite(start, length);
  return value.kinds == KIND_TEXT && spellsNull(start, length) ? nullValue() : value;
}

// Tries the bare spelling of the expected type first.
template <u32 TARGET> INLINE Value readValue(const u8* text, Field field) {
  if (field.length() == 0) return nullValue();
  const u8* start = text + field.start;
  Value value = textValue();
  if (TARGET == TARGET_BOOL) value = readBool(start, field.length());
  if (TARGET == TARGET_DATE) value = readDate(start, field.length());
  if (TARGET == TARGET_INTEGER || TARGET == TARGET_FLOAT)
    value = readNumber(start, field.length(), TARGET == TARGET_FLOAT);
  return value.kinds == KIND_TEXT ? readAnyValue(text, field, TARGET == TARGET_FLOAT) : value;
}

struct Rows {
  const u8* text;
  const Marks* marks; // Null if the text has no quotes.
  const u32 *fieldStarts, *rowStarts;
  u32 columns;
};

struct TaskResult {
  u32 kinds, nulls, textBytes;
};

template <u32 TARGET>
INLINE TaskResult convertRows(const Rows& rows, Range range, const ColumnJob& job, u8* output,
                              TextPiece* pieces) {
  u32 column = job.column, findsKinds = job.findsKinds;
  u8* values = output + job.valuesAt;
  u32* validity = (u32*)(output + job.validityAt);
  TaskResult result = {};

  for (u32 first = range.first; first < range.past; first += 32) {
    u32 validBits = 0, trueBits = 0, count = lesser(range.past - first, 32u);
    for (u32 bit = 0; bit < count; bit += WARP_SIZE) {
      u32 row = first + bit + laneIndex();
      bool isValid = false, isTrue = false;
      if (row < range.past) {
        Field field = fieldAt(rows.text, rows.fieldStarts, rows.rowStarts[row] + column,
                              column + 1 == rows.columns);
        if (TARGET == TARGET_TEXT) {
          isValid = field.length() > 0 && !(rows.columns == 1 && isBlank(rows.text, field));
          TextPiece piece = isValid ? measureText(rows.text, rows.marks, field) : TextPiece{};
          pieces[row] = piece;
          result.textBytes += piece.length;
          if (findsKinds && isValid) result.kinds |= readAnyValue(rows.text, field, false).kinds;
        } else {
          Value value = readValue<TARGET>(rows.text, field);
          result.kinds |= value.kinds;
          isValid = value.kinds != 0;
          isTrue = value.bits != 0;
          if (TARGET == TARGET_INTEGER || TARGET == TARGET_FLOAT) ((u64*)values)[row] = value.bits;
          if (TARGET == TARGET_DATE) ((u32*)values)[row] = value.bits;
        }
      }
      validBits |= warpBallot(isValid) << bit;
      if (TARGET == TARGET_BOOL) trueBits |= warpBallot(isTrue) << bit;
    }
    result.nulls += count - countBits(validBits);
    if (TARGET != TARGET_NONE && laneIndex() == 0) {
      validity[first / 32] = validBits;
      if (TARGET == TARGET_BOOL) ((u32*)values)[first / 32] = trueBits;
    }
  }
  return result;
}

// `taskRows` is a multiple of 32. Text jobs come first and are only measured: `pieces` gets an
// entry for each of their rows, and `taskBytes` one for each of their tasks.
KERNEL(4)
csvConvert(const u8* text, const Marks* marks, const u32* fieldStarts, const u32* rowStarts,
           u32 rowCount, u32 columns, u32 taskRows, ColumnJob* jobs, u32 jobCount, u8* output,
           TextPiece* pieces, u32* taskBytes) {
  Rows rows = {text, marks, fieldStarts, rowStarts, columns};
  u32 groups = (rowCount + taskRows - 1) / taskRows;
  // Columns vary fastest, so the warps of a block read the same lines of text.
  forEachByWarp(groups * jobCount, [&](u32 task) {
    u32 group = task / jobCount, index = task % jobCount;
    ColumnJob& job = jobs[index];
    Range range = {group * taskRows, lesser((group + 1) * taskRows, rowCount)};

    TaskResult result;
    switch (job.target) {
    case TARGET_BOOL: result = convertRows<TARGET_BOOL>(rows, range, job, output, nullptr); break;
    case TARGET_INTEGER:
      result = convertRows<TARGET_INTEGER>(rows, range, job, output, nullptr);
      break;
    case TARGET_FLOAT: result = convertRows<TARGET_FLOAT>(rows, range, job, output, nullptr); break;
    case TARGET_DATE: result = convertRows<TARGET_DATE>(rows, range, job, output, nullptr); break;
    case TARGET_TEXT: {
      result = convertRows<TARGET_TEXT>(rows, range, job, output, pieces + (u64)index * rowCount);
      u32 bytes = warpReduce<Sum>(result.textBytes);
      if (laneIndex() == 0) taskBytes[index * groups + group] = bytes;
      break;
    }
    default: result = convertRows<TARGET_NONE>(rows, range, job, output, nullptr);
    }

    if (u32 newKinds = result.kinds & ~job.knownKinds) atomicOrTo(&job.newKinds, newKinds);
    if (laneIndex() == 0 && result.nulls > 0) atomicAddTo(&job.nullCount, result.nulls);
  });
}
