// Gathers the strings that the tiles located. A warp takes TASK_ROWS rows of one column.
#pragma once
#include "../utf8.h"
#include "bytes.h"
#include "tile.h"

// Up to this average length, a warp's strings are put together in shared memory first.
constexpr u32 STAGED_TEXT_BYTES = 96;

// Each lane has a string, and they go to `to` one after another. Tells whether the lane's is known
// to be ASCII.
INLINE bool gatherText(const Job& job, u8* to, const u8* from, u32 length, Scan lengths,
                       u64* stage) {
  if (WARP_SIZE == 1 || lengths.total > WARP_SIZE * STAGED_TEXT_BYTES) {
    copyEachText(job, to + lengths.before, from, length);
    return false;
  }
  // As aligned as the destination, so that whole words are copied.
  u32 skipped = (u64)to % 8, past = skipped + lengths.total;
  for (u32 word = laneIndex(); 8 * word < past; word += WARP_SIZE) stage[word] = 0;
  syncWarp();
  u64 seen = stageText(stage, skipped + lengths.before, from, length);
  syncWarp();
  warpCopy(to, (const u8*)stage + skipped, lengths.total);
  syncWarp();
  return !(seen & HIGH_BITS);
}

// `groupOffsets` runs on through all the chunks. The same rows' columns are neighbouring tasks.
KERNEL(4)
rowsReadText(Job job, const u32* textColumns, u32 textCount, const u32* groupOffsets,
             u32* needsCheck) {
  SHARED u64 stages[WARPS_PER_BLOCK][WARP_SIZE * STAGED_TEXT_BYTES / 8 + 1];
  forEachByWarp(job.groupCount * textCount, [&](u64 task) {
    u32 group = task / textCount, text = task % textCount;
    Segment segment = segmentWith(job, group, &Segment::firstGroup);
    u32 chunkIndex = segment.firstChunk + textColumns[text];
    Chunk chunk = pointerTo<Chunk>(job.chunks)[chunkIndex];
    const u32* sources = pointerTo<u32>(job.positions) + text * job.rowCount + segment.tableRow;
    const u32* ownOffsets = groupOffsets + text * job.groupCount;
    u32* offsets = pointerTo<u32>(chunk.offsets);
    u32 offset = ownOffsets[group] - ownOffsets[segment.firstGroup];
    u32 first = (group - segment.firstGroup) * TASK_ROWS;
    if (first == 0 && laneIndex() == 0) offsets[0] = 0;

    // Lengths turn into offsets in place, and loads between those stores would be twice as slow.
    Reference references[ROWS_PER_LANE] = {};
#pragma unroll 4
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++)
      if (u32 row = first + rowAt(turn); row < segment.count)
        references[turn] = {sources[row], offsets[row + 1]};
    const u8* data = pointerTo<u8>(segment.data);
#pragma unroll 4
    for (u32 turn = 1; turn < ROWS_PER_LANE; turn++)
      if (references[turn].length > 0) prefetch(data + references[turn].offset);

    bool isAscii = true;
#pragma unroll 4
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++) {
      Reference own = references[turn];
      Scan lengths = warpScan<Sum>(own.length);
      u32 row = first + rowAt(turn);
      if (row < segment.count) offsets[row + 1] = offset + lengths.before + own.length;
      isAscii &= gatherText(job, pointerTo<u8>(chunk.values) + offset, data + own.offset,
                            own.length, lengths, stages[warpInBlock()]);
      offset += lengths.total;
    }
    if (warpBallot(!isAscii) && laneIndex() == 0 && !needsCheck[chunkIndex])
      atomicOrTo(needsCheck + chunkIndex, 1);
  });
}
