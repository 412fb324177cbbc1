// Checks the indexed records, and decides how much of the window is finished.
// `columns` is 0 while the header is being looked for.
#pragma once
#include "contract.h"
#include "field.h"
#include "quoting.h"

INLINE bool isBlankRecord(const u8* text, const u32* fieldStarts, const u32* recordStarts,
                          u32 record) {
  u32 first = recordStarts[record];
  return recordStarts[record + 1] == first + 1 &&
         isBlank(text, fieldAt(text, fieldStarts, first, true));
}

KERNEL(4)
csvCheckRecords(const u8* text, const u32* fieldStarts, const u32* recordStarts, u32 records,
                u32 columns, u32* filledPerBlock, Summary* summary) {
  u32 filled = 0, firstFilled = NONE, pastFilled = 0, raggedAt = NONE, tooLongAt = NONE;
  forEachByLane(records, [&](u32 record) {
    u32 first = recordStarts[record], past = recordStarts[record + 1];
    u32 start = fieldStarts[first], end = fieldStarts[past] - 1;
    if (end - start > MAX_RECORD_BYTES) tooLongAt = lesser(tooLongAt, start);
    if (isBlankRecord(text, fieldStarts, recordStarts, record)) return;
    // Placed at its end, a ragged record yields to a fault inside it, which is the likelier cause.
    if (columns > 0 && past - first != columns) raggedAt = lesser(raggedAt, end);
    filled++;
    firstFilled = lesser(firstFilled, record);
    pastFilled = record + 1;
  });
  if (raggedAt != NONE) atomicMinTo(&summary->raggedAt, raggedAt);
  if (tooLongAt != NONE) atomicMinTo(&summary->tooLongAt, tooLongAt);

  filled = blockReduce<Sum>(filled);
  firstFilled = blockReduce<Least>(firstFilled);
  pastFilled = blockReduce<Greatest>(pastFilled);
  if (laneInBlock() != 0) return;
  filledPerBlock[blockIndex()] = filled;
  atomicAddTo(&summary->filled, filled);
  atomicMinTo(&summary->firstFilled, firstFilled);
  atomicMaxTo(&summary->pastFilled, pastFilled);
}

// A field that spans lines and goes on after its closing quote is a forgotten quote that has
// swallowed rows. Needed only if some line end is inside quotes.
KERNEL(4)
csvCheckQuotes(const u8* text, const Marks* marks, const u32* fieldStarts, u32 fields,
               Summary* summary) {
  if (!summary->hasTextAfterQuote) return;
  forEachByLane(fields, [&](u32 index) {
    Field field = fieldAt(text, fieldStarts, index, true);
    if (!startsWithQuote(text, field)) return;
    QuotedField quoted = inspectQuoted(marks, field.start, field.end);
    if (quoted.hasTextAfter && quoted.spansLines) atomicMinTo(&summary->brokenQuoteAt, field.start);
  });
}

// The last index up to `last` whose value is at most `wanted`.
INLINE u32 lastAtMost(const u32* ascending, u32 last, u32 wanted) {
  u32 first = 0;
  while (first < last) {
    u32 middle = last - (last - first) / 2;
    if (ascending[middle] <= wanted) first = middle;
    else last = middle - 1;
  }
  return first;
}

// Runs as one block. Sets `stop`: the first fault, or else the first byte left to the next window.
KERNEL(1)
csvConclude(const Marks* marks, const u32* fieldStarts, const u32* recordStarts, u32 end,
            u32 isLast, u32 columns, Summary* summary) {
  Summary found = *summary;
  bool foundHeader = columns == 0 && found.filled > 0;
  // In a one-column file, blank lines are nulls only if a value follows, so the last ones wait.
  u32 finished = foundHeader    ? found.firstFilled + 1
                 : columns == 1 ? found.pastFilled
                                : found.records;
  u32 stop = lesser(fieldStarts[recordStarts[finished]], end);
  found.firstWidth =
      found.filled > 0 ? recordStarts[found.firstFilled + 1] - recordStarts[found.firstFilled] : 0;

  // Blank lines that wait count towards the next record's length. Only the window's first run of
  // them can be that long, and it must fail whether or not a window happened to end inside it.
  if (columns == 1 && found.filled > 0 &&
      fieldStarts[recordStarts[found.firstFilled + 1]] - 1 - fieldStarts[0] > MAX_RECORD_BYTES)
    found.tooLongAt = fieldStarts[0];

  u32 unclosedAt = NONE;
  u32 checked = fieldStarts[recordStarts[finished]];
  if (!foundHeader && end - stop > MAX_RECORD_BYTES) {
    found.tooLongAt = lesser(found.tooLongAt, stop);
    checked = stop + 1;
  } else if (!foundHeader && isLast && found.endsInQuotes) {
    unclosedAt = fieldStarts[found.fields];
    checked = end;
  }
  auto consider = [&](u32 fault, u32 at) {
    if (at < checked) found.fault = fault, stop = checked = at;
  };
  consider(FAULT_TOO_LONG, found.tooLongAt);
  consider(FAULT_UNCLOSED_QUOTE, unclosedAt);
  consider(FAULT_BROKEN_QUOTE, found.brokenQuoteAt);
  consider(FAULT_INVALID_BYTE, found.invalidByteAt);
  consider(FAULT_RAGGED, found.raggedAt);

  if (found.fault != FAULT_NONE) {
    u32 field = lastAtMost(fieldStarts, found.fields, stop);
    u32 firstField = recordStarts[lastAtMost(recordStarts, found.records, field)];
    found.faultColumn = field - firstField;
    found.faultStart = fieldStarts[found.fault == FAULT_RAGGED ? firstField : field];
    found.faultEnd = field < found.fields ? fieldStarts[field + 1] - 1 : end;
    if (found.fault == FAULT_RAGGED) stop = found.faultStart;
  }

  u32 linesAfter = 0;
  for (u32 word = stop / WORD_BYTES + laneInBlock(); word <= end / WORD_BYTES; word += BLOCK_SIZE)
    linesAfter += countBits(marks[word].lineEnds() & ~bitsBefore(word, stop));
  found.stop = stop;
  found.linesBeforeStop = found.lineEnds - blockReduce<Sum>(linesAfter);
  if (laneInBlock() == 0) *summary = found;
}

// Lists the first field of each record that is not blank. Runs on csvCheckRecords' grid.
KERNEL(4)
csvDropBlanks(const u8* text, const u32* fieldStarts, const u32* recordStarts, u32 records,
              const u32* filledPerBlock, u32* rowStarts) {
  u32 earlier = 0;
  for (u32 block = laneInBlock(); block < blockIndex(); block += BLOCK_SIZE)
    earlier += filledPerBlock[block];
  RunningScan<Sum> rows = {blockReduce<Sum>(earlier)};

  Range share = blockShare(records);
  for (u32 round = share.first; round < share.past; round += BLOCK_SIZE) {
    u32 record = round + laneInBlock();
    bool isRow = record < share.past && !isBlankRecord(text, fieldStarts, recordStarts, record);
    u32 row = rows.before(isRow);
    if (isRow) rowStarts[row] = recordStarts[record];
  }
}
