// Gathers the strings that the tiles located. A warp takes TASK_ROWS rows of one column.
#pragma once
#include "../utf8.h"
#include "bytes.h"
#include "staging.h"
#include "tile.h"

// A warp's stage holds a task's strings if they are short.
constexpr u32 STAGE_WORDS = TASK_ROWS * PART_BYTES / 8 + 1;
static_assert(8 * STAGE_WORDS >= 7 + WARP_SIZE * PART_BYTES, "a part for each lane must fit");
// From this average length on, strings are copied without the stage.
constexpr u32 UNSTAGED_TEXT_BYTES = 1024;

// Appends strings to a column's text. The whole warp calls each method.
struct TextGatherer {
  u64* stage;      // Zeros, apart from what is staged.
  u8* text;        // Aligned to 8 bytes.
  u32 stored, end; // Offsets in the text. What lies between them is staged.
  u64 seen;        // The union of the words that the lane stored.

  // The stage is as aligned as the text, so that whole words are stored.
  INLINE u32 stageStart() const { return stored / 8 * 8; }

  INLINE void store() {
    u64* to = (u64*)(text + stageStart());
    u32 first = stored - stageStart(), past = end - stageStart();
    syncWarp();
    if (laneIndex() == 0 && first < past) storeEdges(to, stage, first, past);
    syncWarp();
#pragma unroll 2
    for (u32 word = laneIndex(); 8 * word < past; word += WARP_SIZE) {
      if (8 * word >= first && 8 * word + 8 <= past) to[word] = stage[word];
      seen |= stage[word], stage[word] = 0;
    }
    syncWarp();
    stored = end;
  }

  // Each lane has a string, and `lengths` is their scan.
  INLINE void append(const Job& job, Text own, Scan lengths) {
    u32 at = end + lengths.before;
    if (WARP_SIZE == 1 || lengths.total >= WARP_SIZE * UNSTAGED_TEXT_BYTES) {
      if (WARP_SIZE > 1) store();
      copyEachText(job, text + at, own.bytes, own.length);
      stored = end += lengths.total;
      seen = HIGH_BITS; // These were not looked at.
      return;
    }
    forEachStagedPart({own.bytes, at, own.length}, [&](StagedText part) {
      u32 past = shuffle(part.at + part.length, WARP_SIZE - 1);
      if (past - stageStart() > 8 * STAGE_WORDS) store();
      part.at -= stageStart(), end = past;
      if (part.length > 0) stagePart((u32*)stage, part);
    });
  }
};

// `groupOffsets` runs on through all the chunks. The same rows' columns are neighbouring tasks.
KERNEL(4)
rowsReadText(Job job, const u32* textColumns, u32 textCount, const u32* groupOffsets,
             u32* needsCheck) {
  SHARED u64 stages[WARPS_PER_BLOCK][STAGE_WORDS];
  u64* stage = stages[warpInBlock()];
  for (u32 word = laneIndex(); word < STAGE_WORDS; word += WARP_SIZE) stage[word] = 0;
  syncWarp();
  forEachByWarp((u32)job.groupCount * textCount, [&](u32 task) {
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

    TextGatherer gatherer = {stage, pointerTo<u8>(chunk.values), offset, offset, 0};
#pragma unroll 4
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++) {
      Reference own = references[turn];
      Scan lengths = warpScan<Sum>(own.length);
      u32 row = first + rowAt(turn);
      if (row < segment.count) offsets[row + 1] = gatherer.end + lengths.before + own.length;
      gatherer.append(job, {data + own.offset, own.length}, lengths);
    }
    if (WARP_SIZE > 1) gatherer.store();
    if (warpBallot(gatherer.seen & HIGH_BITS) && laneIndex() == 0 && !needsCheck[chunkIndex])
      atomicOrTo(needsCheck + chunkIndex, 1);
  });
}
