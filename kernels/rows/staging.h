// Puts strings together in shared memory, since stores to parts of a sector are slow on a GPU.
#pragma once
#include "../parts.h"

// A lane stages this much of a string at a time, with all of its loads under way together.
constexpr u32 PART_BYTES = 32;

// A string, and the byte of the stage where it goes.
struct StagedText {
  const u8* from;
  u32 at, length;
};

// The text has 1 to PART_BYTES bytes, and their place starts as zeros.
INLINE void stagePart(u32* stage, StagedText text) {
  // The aligned words that have some of the text, between two words of zeros.
  constexpr u32 LOADS = PART_BYTES / 8 + 1;
  u32 skipped = (u64)text.from % 8, source[1 + 2 * LOADS + 1] = {};
  const u64* from = pointerTo<u64>((u64)text.from - skipped);
#pragma unroll
  for (u32 load = 0; load < LOADS; load++) {
    u64 word = load == 0 || 8 * load < skipped + text.length ? from[load] : 0;
    source[2 * load + 1] = word, source[2 * load + 2] = word >> 32;
  }

  // Moved up by `shift` bytes, they are the words from `to` on. The text is their bytes from
  // `start` up to `end`. It starts within three words, and `to` itself may lie before the stage.
  u32 shift = (text.at - skipped) % 4, start = skipped + shift, end = start + text.length;
  u32* to = stage + (i32)(text.at - start) / 4;
  u32 first = start / 4, last = (end - 1) / 4, firstWord = 0, lastWord = 0;
  u32 isBetween = ((1u << last) - 1) & (~1u << first);
#pragma unroll
  for (u32 index = 0; index <= 2 * LOADS; index++) {
    u32 word = ((u64)source[index + 1] << 32 | source[index]) << 8 * shift >> 32;
    if (index > 0 && index < 2 * LOADS && (isBetween >> index & 1)) to[index] = word;
    if (index < 3 && index == first) {
      word &= ~0u << start % 4 * 8;
      firstWord = word;
    }
    if (index == last) lastWord = word;
  }
  // These two are shared with other lanes' strings.
  if (first < last) orIntoShared(to + first, firstWord);
  orIntoShared(to + last, lastWord & ~0u >> (0 - end) % 4 * 8);
}

// The whole warp calls this, each lane with a string. They are cut into parts, in order, and
// `body(part)` gets one for each lane at a time. Spare lanes get an empty one, at the last
// string's end.
template <class Body> INLINE void forEachStagedPart(const StagedText& own, Body body) {
  bool areShort = !warpBallot(own.length > PART_BYTES);
  Scan parts =
      areShort ? Scan{0, WARP_SIZE} : warpScan<Sum>((own.length + PART_BYTES - 1) / PART_BYTES);
#pragma unroll 1
  for (u32 first = 0; first < parts.total; first += WARP_SIZE) {
    StagedText part = own;
    if (!areShort) {
      u32 index = first + laneIndex();
      u32 lane = lastAtMost(WARP_SIZE, index, [&](u32 at) { return shuffle(parts.before, at); });
      StagedText whole = broadcast(own, lane);
      u32 done = lesser((index - shuffle(parts.before, lane)) * PART_BYTES, whole.length);
      part = {whole.from + done, whole.at + done, lesser(whole.length - done, PART_BYTES)};
    }
    body(part);
  }
}

INLINE void stageTexts(u32* stage, const StagedText& own) {
  if (WARP_SIZE == 1) return laneCopy((u8*)stage + own.at, own.from, own.length);
  forEachStagedPart(own, [&](const StagedText& part) {
    if (part.length > 0) stagePart(stage, part);
  });
}
