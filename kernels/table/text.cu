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

// Whether the characters that start in the range are whole, and account for all its bytes.
INLINE bool isUtf8(const u8* text, Range range, u32 end) {
  u32 at = range.first;
  if (!isInCharacter(text, at, end)) return false;
  while (at < range.past && isContinuation(text[at]))
    if (!isInCharacter(text, at++, end)) return false;
  for (u32 length; at < range.past; at += length)
    if (!(length = text[at] < 0x80 ? 1 : characterLength(text, at, end))) return false;
  return true;
}

INLINE void checkBytes(TextJob& job, u32 part, u32 parts) {
  const u8* text = (const u8*)job.text;
  u32 end = job.textBytes, skipped = job.text % 16;
  Range pieces = partOf(end > 0 ? (skipped + end + 15) / 16 : 0, part, parts);
  for (u32 piece = pieces.first + laneInBlock(); piece < pieces.past; piece += BLOCK_SIZE) {
    const u64* words = (const u64*)(text - skipped) + 2 * piece;
    if (!((words[0] | words[1]) & HIGH_BITS)) continue;
    Range bytes = {greater(16 * piece, skipped) - skipped, lesser(16 * piece + 16 - skipped, end)};
    if (isUtf8(text, bytes, end)) continue;
    for (u32 at = bytes.first; at < bytes.past; at++)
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
