// Gathers the strings that the tiles located. A warp takes TASK_ROWS rows of one column.
#pragma once
#include "../utf8.h"
#include "bytes.h"
#include "tile.h"

// Up to this average length, a warp's strings are put together in shared memory first.
constexpr u32 STAGED_TEXT_BYTES = 96;

// Each lane has a string, and they go to `to` one after another. Tells whether the lane's is ASCII.
INLINE bool gatherText(const Job& job, u8* to, const u8* from, u32 length, Scan lengths,
                       u8* stage) {
  bool isStaged = WARP_SIZE > 1 && lengths.total <= WARP_SIZE * STAGED_TEXT_BYTES;
  if (isStaged) {
    WordWriter writer(stage + lengths.before);
    u64 seen = writer.appendText(from, length);
    writer.finish();
    syncWarp();
    warpCopy(to, stage, lengths.total);
    syncWarp();
    return !(seen & HIGH_BITS);
  }
  bool isLong = length > LONG_TEXT_BYTES;
  listLongCopy(job, to + lengths.before, from, isLong ? length : 0);
  WordWriter writer(to + lengths.before);
  u64 seen = writer.appendText(from, isLong ? 0 : length);
  writer.finish();
  return !isLong && !(seen & HIGH_BITS);
}

// `groupOffsets` runs on through all the chunks. The same rows' columns are neighbouring tasks.
KERNEL(6)
rowsReadText(Job job, const u32* textColumns, u32 textCount, const u32* groupOffsets,
             u32* needsCheck) {
  SHARED u64 stages[WARPS_PER_BLOCK][WARP_SIZE * STAGED_TEXT_BYTES / 8];
  const Segment* segments = pointerTo<Segment>(job.segments);
  forEachByWarp(job.groupCount * textCount, [&](u64 task) {
    u32 group = task / textCount, text = task % textCount;
    auto firstGroupOf = [&](u32 index) { return segments[index].firstGroup; };
    Segment segment = segments[lastAtMost(job.segmentCount, group, firstGroupOf)];
    u32 chunkIndex = segment.firstChunk + textColumns[text];
    Chunk chunk = pointerTo<Chunk>(job.chunks)[chunkIndex];
    const u32* sources = pointerTo<u32>(job.cursors) + text * job.rowCount + segment.tableRow;
    const u32* ownOffsets = groupOffsets + text * job.groupCount;
    u32* offsets = pointerTo<u32>(chunk.offsets);
    u32 offset = ownOffsets[group] - ownOffsets[segment.firstGroup];
    u32 first = (group - segment.firstGroup) * TASK_ROWS;
    u32 past = lesser(first + TASK_ROWS, segment.count);
    if (first == 0 && laneIndex() == 0) offsets[0] = 0;

    bool isAscii = true;
    for (; first < past; first += WARP_SIZE) {
      u32 row = first + laneIndex();
      u32 length = row < past ? offsets[row + 1] : 0, source = row < past ? sources[row] : 0;
      Scan lengths = warpScan<Sum>(length);
      if (row < past) offsets[row + 1] = offset + lengths.before + length;
      isAscii &= gatherText(job, pointerTo<u8>(chunk.values) + offset,
                            pointerTo<u8>(segment.data) + source, length, lengths,
                            (u8*)stages[warpInBlock()]);
      offset += lengths.total;
    }
    if (warpBallot(!isAscii) && laneIndex() == 0 && !needsCheck[chunkIndex])
      atomicOrTo(needsCheck + chunkIndex, 1);
  });
}
