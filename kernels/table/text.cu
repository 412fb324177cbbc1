// Finds a chunk's first value that is not UTF-8. The text is read as a whole, and only a suspect
// byte is traced to its row.
#pragma once
#include "../column.h"
#include "../utf8.h"
#include "contract.h"
#include "../parts.h"

INLINE bool isInCharacter(const u8* text, u32 at, u32 end) {
  if (text[at] < 0x80) return true;
  u32 lead = at;
  while (lead > 0 && at - lead < 3 && isContinuation(text[lead])) lead--;
  return characterLength(text, lead, end) > at - lead;
}

// Reports the row that holds this byte, if the byte spoils it. A null may hold any bytes.
RARE bool spoilsRow(TextJob& job, u32 at) {
  const u32* offsets = (const u32*)job.offsets;
  u32 row = lastAtMost(job.count, at, [&](u32 index) { return offsets[index]; });
  u32 start = offsets[row], end = lesser(offsets[row + 1], job.textBytes);
  if (at < start || at >= end || (job.validity && !getBit((const u8*)job.validity, row)))
    return false;
  if (isInCharacter((const u8*)job.text + start, at - start, end - start)) return false;
  atomicMinTo(&job.badRow, row);
  return true;
}

// Whether four bytes may follow the four before them. Each byte's top bit holds a fact about it.
INLINE bool canFollow(u32 earlier, u32 bytes) {
  auto back = [&](u32 count) { return bytes << 8 * count | earlier >> (32 - 8 * count); };
  auto hasOnes = [](u32 word, u32 count) { // At the front.
    for (u32 one = 1; one < count; one++) word &= word << 1;
    return word;
  };
  u32 isDue = hasOnes(back(1), 2) | hasOnes(back(2), 3) | hasOnes(back(3), 4);
  u32 wrong = isDue ^ (bytes & ~(bytes << 1));

  // A lead's low bits and the next byte rule out overlong forms, surrogates and too large values.
  u32 lead = back(1), low = lead & 0x0f0f0f0f, isUpper = bytes << 2,
      isPastQuarter = isUpper | bytes << 3;
  auto isZero = [](u32 small) { return ~(small + 0x7f7f7f7f); };
  wrong |= hasOnes(lead, 2) & isZero(lead & 0x3e3e3e3e);
  wrong |= hasOnes(lead, 3) & ~(lead << 3) &
           ((isZero(low) & ~isUpper) | (isZero(low ^ 0x0d0d0d0d) & isUpper));
  u32 isPastLast = low + 0x7b7b7b7b + (isPastQuarter >> 7 & 0x01010101);
  wrong |= hasOnes(lead, 4) & ((isZero(low) & ~isPastQuarter) | isPastLast);
  return !(wrong & (u32)HIGH_BITS);
}

// A lane has 16 aligned bytes. The text's end and its neighbours only cause a closer look.
INLINE void checkBytes(TextJob& job, u32 part, u32 parts) {
  struct alignas(16) Piece {
    u32 words[4];
  };
  const u8* text = pointerTo<u8>(job.text);
  u32 end = job.textBytes, skipped = job.text % 16, count = end > 0 ? (skipped + end + 15) / 16 : 0;
  Range pieces = partOf(count, part, parts);
  for (u32 index = pieces.first + laneInBlock(); index < pieces.past; index += BLOCK_SIZE) {
    const Piece* from = (const Piece*)(text - skipped) + index;
    Piece piece = *from;
    u32 earlier = index > 0 ? from[-1].words[3] : 0, all = earlier;
    for (u32 word : piece.words) all |= word;
    if (!(all & (u32)HIGH_BITS)) continue;
    bool isSound = index > 1 && index + 1 < count;
    for (u32 word : piece.words) isSound &= canFollow(earlier, word), earlier = word;
    if (isSound) continue;
    u32 first = greater(16 * index, skipped + 3) - skipped - 3;
    for (u32 at = first; at < lesser(16 * index + 16 - skipped, end); at++)
      if (!isInCharacter(text, at, end) && spoilsRow(job, at)) return;
  }
}

// A character that two rows share is whole in the text, and in neither row.
INLINE void checkBorders(TextJob& job, u32 part, u32 parts) {
  const u8* text = (const u8*)job.text;
  u32 end = job.textBytes;
  Range rows = partOf(job.count, part, parts);
  for (u32 row = rows.first + laneInBlock(); row < rows.past; row += BLOCK_SIZE) {
    u32 at = ((const u32*)job.offsets)[row];
    if (at == 0 || at >= end || !isContinuation(text[at])) continue;
    if (spoilsRow(job, at - 1) || spoilsRow(job, at)) return;
  }
}

KERNEL(4) tableCheckText(TextJob* jobs, u32 jobCount, u32 parts) {
  forEachPart(jobCount, parts, [&](u32 index, u32 part) {
    checkBytes(jobs[index], part, parts);
    checkBorders(jobs[index], part, parts);
  });
}
