// Lists the rows of a window in which some records are not rows, or are short.
#pragma once
#include "record.h"

// Stops at `mostRows`. Runs on csvCheckRecords' grid.
KERNEL(4)
csvListRows(const u8* text, Bounds bounds, Dialect dialect, const u32* fieldStarts,
            const u32* recordStarts, u32 width, u32 badRows, const u32* rowsPerBlock,
            u32 recordCount, u32 finishedRecords, u32 mostRows, u32* rowStarts, u32* rowEnds,
            RowCounts* counts) {
  Records records = {{{bounds, text, dialect}, fieldStarts}, recordStarts, width, badRows};
  u32 earlier = 0;
  for (u32 block = laneInBlock(); block < blockIndex(); block += BLOCK_SIZE)
    earlier += rowsPerBlock[block];
  RunningScan<Sum> rows = {blockReduce<Sum>(earlier)};

  RowCounts own = {0, 0, NONE};
  Range share = blockShare(recordCount);
  u32 past = lesser(share.past, finishedRecords);
  for (u32 round = share.first; round < past; round += BLOCK_SIZE) {
    u32 record = round + laneInBlock();
    Role role = record < past ? records.roleOf(record) : Role{};
    u32 row = rows.before(role.isRow);
    if (row >= mostRows) continue;
    if (role.isBad) own.badRows++, own.firstBadRecord = lesser(own.firstBadRecord, record);
    if (!role.isRow) continue;
    own.rows++;
    rowStarts[row] = recordStarts[record];
    if (rowEnds) rowEnds[row] = recordStarts[record + 1];
  }
  own = {blockReduce<Sum>(own.rows), blockReduce<Sum>(own.badRows),
         blockReduce<Least>(own.firstBadRecord)};
  if (laneInBlock() != 0) return;
  atomicAddTo(&counts->rows, own.rows);
  atomicAddTo(&counts->badRows, own.badRows);
  atomicMinTo(&counts->firstBadRecord, own.firstBadRecord);
}
