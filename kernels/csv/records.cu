// Checks the indexed records, and decides how much of the window is finished.
#pragma once
#include "../parts.h"
#include "quoting.h"
#include "record.h"

// The first or last filled record of a range, or NONE. It is nearly always at the range's edge, so
// the text of the others is not read.
INLINE u32 findFilled(const Records& records, Range range, bool isLast) {
  for (u32 done = 0; done < range.past - range.first; done += WARP_SIZE) {
    auto recordAt = [&](u32 step) { return isLast ? range.past - 1 - step : range.first + step; };
    u32 step = done + laneIndex();
    bool isFilled = step < range.past - range.first && records.roleOf(recordAt(step)).isFilled;
    if (u32 lanes = warpBallot(isFilled)) return recordAt(done + trailingZeros(lanes));
  }
  return NONE;
}

KERNEL(4)
csvCheckRecords(const u8* text, Bounds bounds, Dialect dialect, const u32* fieldStarts,
                const u32* recordStarts, u32 width, u32 badRows, u32* rowsPerBlock,
                Summary* summary) {
  Records records = {{{bounds, text, dialect}, fieldStarts}, recordStarts, width, badRows};
  if (warpInBlock() == 0) {
    u32 first = findFilled(records, blockShare(summary->records), false);
    u32 last = first == NONE ? NONE : findFilled(records, blockShare(summary->records), true);
    if (first != NONE && laneIndex() == 0) {
      atomicMinTo(&summary->firstFilled, first);
      atomicMaxTo(&summary->pastFilled, last + 1);
    }
  }

  u32 rows = 0, firstUneven = NONE, raggedAt = NONE, tooWideAt = NONE;
  forEachByLane(summary->records, [&](u32 record) {
    u32 count = records.fieldCount(record);
    if (count > MAX_COLUMNS) tooWideAt = lesser(tooWideAt, records.position(record));
    bool isSurelyRow = count == width && dialect.comment == NONE;
    Role role = isSurelyRow ? Role{false, true} : records.roleOf(record);
    rows += role.isRow;
    if (role.isRow && count == width) return;
    firstUneven = lesser(firstUneven, record);
    // Placed at its end, a ragged record yields to a fault inside it, which is the likelier cause.
    if (role.isBad && badRows != BAD_ROWS_SKIP)
      raggedAt = lesser(raggedAt, records.position(record + 1) - 1);
  });
  if (firstUneven != NONE) atomicMinTo(&summary->firstUneven, firstUneven);
  if (raggedAt != NONE) atomicMinTo(&summary->raggedAt, raggedAt);
  if (tooWideAt != NONE) atomicMinTo(&summary->tooWideAt, tooWideAt);
  rows = blockReduce<Sum>(rows);
  if (laneInBlock() == 0) rowsPerBlock[blockIndex()] = rows;
}

// A field that spans lines and goes on after its closing quote is a forgotten quote that has
// swallowed rows. Needed only if some line end is inside quotes.
KERNEL(4)
csvCheckQuotes(const u8* text, Bounds bounds, Dialect dialect, const u32* fieldStarts,
               const Marks* marks, Summary* summary) {
  if (!summary->hasTextAfterQuote) return;
  Fields fields = {{bounds, text, dialect}, fieldStarts};
  forEachByLane(summary->fields, [&](u32 index) {
    Field field = fields.at(index);
    if (!fields.startsWithQuote(field)) return;
    QuotedField quoted = inspectQuoted(marks, field.start, field.end);
    if (quoted.hasTextAfter && quoted.spansLines) atomicMinTo(&summary->brokenQuoteAt, field.start);
  });
}

// The last index up to `last` whose value is at most `wanted`.
INLINE u32 indexHolding(const u32* starts, u32 last, u32 wanted) {
  return lastAtMost(last + 1, wanted, [&](u32 index) { return starts[index]; });
}

// Finds the first byte that is not UTF-8, outside the columns that `isBinary` flags, if any does.
KERNEL(4)
csvCheckEncoding(const u8* text, const u32* fieldStarts, const u32* recordStarts, u32 width,
                 const u8* isBinary, Summary* summary) {
  u32 invalidAt = NONE;
  forEachByLane(summary->fields, [&](u32 field) {
    if (invalidAt != NONE) return;
    u32 at = fieldStarts[field], end = fieldStarts[field + 1] - 1;
    for (u32 length = 1; at < end && length > 0; at += length)
      length = text[at] < 0x80 ? 1 : characterLength(text, at, end);
    if (at == end) return;
    u32 column = field - recordStarts[indexHolding(recordStarts, summary->records, field)];
    if (!isBinary || column >= width || !isBinary[column]) invalidAt = at;
  });
  if (invalidAt != NONE) atomicMinTo(&summary->invalidByteAt, invalidAt);
}

// Runs as one block. Sets `stop`: the first fault, or else the first byte left to the next window.
KERNEL(1)
csvConclude(const u8* text, Bounds bounds, Dialect dialect, const u32* fieldStarts,
            const u32* recordStarts, Summary* summary) {
  Summary found = *summary;
  auto position = [&](u32 record) { return fieldStarts[recordStarts[record]]; };
  // Empty records are rows only if a filled one follows, so the last ones wait.
  found.finishedRecords = found.pastFilled;
  u32 checked = position(found.pastFilled), stop = lesser(checked, bounds.end);

  // A window takes too few new bytes for any but its first filled record to be too long.
  u32 firstEnd = found.pastFilled > 0 ? position(found.firstFilled + 1) - 1 : bounds.end;
  bool isTooLong = firstEnd > position(0) + MAX_RECORD_BYTES;
  bool isUnclosed = bounds.isLast && found.endsInQuotes;
  bool endsTooWide = found.fields - recordStarts[found.records] >= MAX_COLUMNS;
  if (isTooLong || isUnclosed || endsTooWide) checked = NONE;
  auto consider = [&](u32 fault, u32 at) {
    if (at < checked) found.fault = fault, stop = checked = at;
  };
  consider(FAULT_TOO_WIDE, lesser(found.tooWideAt, endsTooWide ? position(found.records) : NONE));
  consider(FAULT_TOO_LONG, isTooLong ? position(0) : NONE);
  consider(FAULT_UNCLOSED_QUOTE, isUnclosed ? fieldStarts[found.fields] : NONE);
  consider(FAULT_BROKEN_QUOTE, found.brokenQuoteAt);
  consider(FAULT_INVALID_BYTE, found.invalidByteAt);
  consider(FAULT_RAGGED, found.raggedAt);

  if (found.fault != FAULT_NONE) {
    u32 field = indexHolding(fieldStarts, found.fields, stop);
    found.finishedRecords = indexHolding(recordStarts, found.records, field);
    u32 firstField = recordStarts[found.finishedRecords];
    found.faultColumn = field - firstField;
    found.faultStart = fieldStarts[found.fault == FAULT_RAGGED ? firstField : field];
    Fields fields = {{bounds, text, dialect}, fieldStarts};
    found.faultEnd = field < found.fields ? fields.at(field).end : bounds.end;
    if (found.fault == FAULT_RAGGED) stop = found.faultStart;
  }

  u32 linesAfter =
      countLineEnds({bounds, text, dialect}, stop, bounds.end + 1, laneInBlock(), BLOCK_SIZE);
  found.stop = stop;
  found.linesBeforeStop = found.lineEnds - blockReduce<Sum>(linesAfter);
  if (laneInBlock() == 0) *summary = found;
}
