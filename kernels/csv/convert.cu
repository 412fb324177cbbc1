// Converts fields column by column.
//
// Each column is converted to the type that the host guessed, and reports the kinds of value that
// it held. Where those contradict the guess the output is meaningless, and the host converts again.
//
// csvConvert knows only each type's usual spelling, so that it fits its registers. It leaves the
// other fields to csvConvertUnusual, which a clean file never needs.
#pragma once
#include "reading.h"
#include "task.h"
#include "text.h"
#include "usual.h"

struct Source {
  const Rows& rows;
  const Marks* marks; // Null if the text has no quotes.
  const u8* spellings;
  u32 column;
  Reading reading;
};

struct TaskResult {
  u32 kinds, nulls, unusual, textBytes;
};

INLINE bool isNullText(const Source& source, Field field) {
  const Fields& fields = source.rows.fields;
  return field.length() == 0 || (source.rows.width == 1 && isBlank(fields.text, field)) ||
         (source.reading.isCustom &&
          spellsNull(fields.text, field, fields.dialect.quote, source.spellings));
}

template <u32 TARGET> INLINE Value readUsualField(const Source& source, Field field) {
  const Fields& fields = source.rows.fields;
  if (source.marks) field = insideQuotes(fields.text, field, fields.dialect.quote);
  if (field.length() == 0) return {};
  if (source.reading.isCustom) return textValue();
  return readUsualValue<TARGET>(fields.text + field.start, field.length(), source.reading);
}

template <u32 TARGET>
INLINE TaskResult convertRows(const Source& source, Range range, Output output, TextPiece* pieces) {
  u32 size = TARGET == TARGET_SCALED                             ? source.reading.size
             : TARGET == TARGET_DATE || TARGET == TARGET_FLOAT32 ? 4
                                                                 : 8;
  TaskResult result = {};
  for (u32 first = range.first; first < range.past; first += 32) {
    u32 validBits = 0, trueBits = 0, unusualBits = 0, count = lesser(range.past - first, 32u);
    for (u32 bit = 0; bit < count; bit += WARP_SIZE) {
      u32 row = first + bit + laneIndex();
      bool isValid = false, isTrue = false, isUnusual = false;
      if (row < range.past) {
        Field field = source.rows.cell(row, source.column);
        if (TARGET == TARGET_TEXT) {
          isValid = !isNullText(source, field);
          TextPiece piece =
              isValid ? measureText(source.rows.fields, source.marks, field) : TextPiece{};
          pieces[row] = piece;
          result.textBytes += piece.length;
        } else {
          Value value = readUsualField<TARGET>(source, field);
          isUnusual = value.kinds == PLAIN_TEXT;
          result.kinds |= isUnusual ? 0 : value.kinds;
          isValid = value.kinds != 0;
          isTrue = value.bits != 0;
          if (TARGET != TARGET_BOOL) output.store(row, value, size);
        }
      }
      validBits |= warpBallot(isValid) << bit;
      if (TARGET != TARGET_TEXT) unusualBits |= warpBallot(isUnusual) << bit;
      if (TARGET == TARGET_BOOL) trueBits |= warpBallot(isTrue) << bit;
    }
    result.nulls += count - countBits(validBits);
    result.unusual |= unusualBits;
    if (laneIndex() == 0) {
      output.validity[first / 32] = validBits;
      if (TARGET != TARGET_TEXT) output.unusual[first / 32] = unusualBits;
      if (TARGET == TARGET_BOOL) ((u32*)output.values)[first / 32] = trueBits;
    }
  }
  return result;
}

INLINE TaskResult convertTask(const Source& source, Range range, Output output, TextPiece* pieces) {
  switch (source.reading.target) {
  case TARGET_BOOL: return convertRows<TARGET_BOOL>(source, range, output, pieces);
  case TARGET_WHOLE: return convertRows<TARGET_WHOLE>(source, range, output, pieces);
  case TARGET_SCALED: return convertRows<TARGET_SCALED>(source, range, output, pieces);
  case TARGET_FLOAT32: return convertRows<TARGET_FLOAT32>(source, range, output, pieces);
  case TARGET_FLOAT64: return convertRows<TARGET_FLOAT64>(source, range, output, pieces);
  case TARGET_DATE: return convertRows<TARGET_DATE>(source, range, output, pieces);
  case TARGET_TIMESTAMP: return convertRows<TARGET_TIMESTAMP>(source, range, output, pieces);
  case TARGET_DURATION: return convertRows<TARGET_DURATION>(source, range, output, pieces);
  default: return convertRows<TARGET_TEXT>(source, range, output, pieces);
  }
}

// Text jobs come first and are only measured: `pieces` gets an entry for each of their rows, and
// `taskBytes` one for each of their tasks.
KERNEL(4)
csvConvert(const u8* text, Bounds bounds, Dialect dialect, const u32* fieldStarts,
           const u32* rowStarts, const u32* rowEnds, u32 width, u32 rowCount, const u8* spellings,
           u32 taskRows, ColumnJob* jobs, u32 jobCount, u8* output, u32* unusual,
           const Marks* marks, TextPiece* pieces, u32* taskBytes) {
  Rows rows = {{{bounds, text, dialect}, fieldStarts}, rowStarts, rowEnds, width};
  u32 groups = (rowCount + taskRows - 1) / taskRows;
  forEachTask(rowCount, taskRows, jobCount, [&](Task task) {
    ColumnJob& job = jobs[task.index];
    Source source = {rows, marks, spellings, job.column, bitCast<Reading>(job.reading)};
    TaskResult result =
        convertTask(source, task.range, {job, task.index, rowCount, output, unusual},
                    pieces + (u64)task.index * rowCount);
    if (source.reading.target == TARGET_TEXT) {
      u32 bytes = warpReduce<Sum>(result.textBytes);
      if (laneIndex() == 0) taskBytes[task.index * groups + task.group] = bytes;
    }
    if (laneIndex() == 0 && result.unusual && !job.hasUnusual) atomicOrTo(&job.hasUnusual, 1);
    report(job, result.kinds, result.nulls);
  });
}

// So far, each of these fields is valid, and 0 or false.
KERNEL(2)
csvConvertUnusual(const u8* text, Bounds bounds, Dialect dialect, const u32* fieldStarts,
                  const u32* rowStarts, const u32* rowEnds, u32 width, u32 rowCount,
                  const u8* spellings, u32 taskRows, ColumnJob* jobs, u32 jobCount, u8* allOutput,
                  u32* unusual) {
  Rows rows = {{{bounds, text, dialect}, fieldStarts}, rowStarts, rowEnds, width};
  forEachTask(rowCount, taskRows, jobCount, [&](Task task) {
    ColumnJob& job = jobs[task.index];
    if (!job.hasUnusual) return;
    Reading reading = bitCast<Reading>(job.reading);
    Output output(job, task.index, rowCount, allOutput, unusual);
    u32 kinds = 0, nulls = 0;
    for (u32 first = task.range.first; first < task.range.past; first += 32) {
      u32 left = output.unusual[first / 32], nullBits = 0, trueBits = 0;
      if (!left) continue;
      for (u32 bit = 0; bit < 32; bit += WARP_SIZE) {
        u32 row = first + bit + laneIndex();
        bool isLeft = left >> row % 32 & 1;
        Value value = {};
        if (isLeft) {
          value = readAnyValue(text, rows.cell(row, job.column), dialect.quote, reading, spellings);
          kinds |= value.kinds;
          if (reading.target != TARGET_BOOL) output.store(row, value, reading.size);
        }
        nullBits |= warpBallot(isLeft && value.isNull()) << bit;
        trueBits |= warpBallot(value.bits != 0) << bit;
      }
      nulls += countBits(nullBits);
      if (laneIndex() != 0) continue;
      output.validity[first / 32] &= ~nullBits;
      if (reading.target == TARGET_BOOL) ((u32*)output.values)[first / 32] |= trueBits;
    }
    report(job, kinds, nulls);
  });
}
