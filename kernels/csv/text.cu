// Builds the text columns that csvConvert measured. Their jobs come first in the list.
#pragma once
#include "text.h"

// Turns each task's size into its offset in the column, with one block a column.
KERNEL(1) csvPlaceText(ColumnJob* jobs, u32 textColumns, u32 groups, u32* taskBytes) {
  for (u32 column = blockIndex(); column < textColumns; column += blockCount()) {
    u32* bytes = taskBytes + column * groups;
    RunningScan<Sum> offsets;
    for (u32 round = 0; round < groups; round += BLOCK_SIZE) {
      u32 group = round + laneInBlock();
      u32 offset = offsets.before(group < groups ? bytes[group] : 0);
      if (group < groups) bytes[group] = offset;
    }
    if (laneInBlock() == 0) jobs[column].textBytes = offsets.total;
  }
}

// Calls `copy(to, from, length)` on each stretch of the piece between the quotes that it drops.
template <class Copy>
INLINE void unescape(const u8* text, const Marks* marks, TextPiece piece, u8* to, Copy copy) {
  u32 from = piece.source & ~TextPiece::HAS_ESCAPES;
  bool hasEscapes = piece.source & TextPiece::HAS_ESCAPES;
  for (u32 left = piece.length; left > 0;) {
    u32 length = hasEscapes ? lesser(nextQuote(marks, from) + 1 - from, left) : left;
    copy(to, text + from, length);
    to += length, from += length + 1, left -= length;
  }
}

INLINE void laneCopy(u8* to, const u8* from, u32 length) {
  for (ByteReader reader(from, length); reader.left > 0; to += 8) {
    u64 bytes = reader.peek();
#pragma unroll
    for (u32 i = 0; i < 8; i++)
      if (i < reader.left) to[i] = bytes >> 8 * i;
    reader.skip(lesser(reader.left, 8u));
  }
}

// Up to this average length, each lane gathers its own value. Beyond it, the warp shares each.
constexpr u32 SHORT_TEXT_BYTES = 64;

// `parts` warps share each task, which keeps the device busy when values are few and long.
KERNEL(4)
csvCopyText(const u8* text, const Marks* marks, const TextPiece* pieces, const u32* taskOffsets,
            u32 rowCount, u32 taskRows, u32 parts, const ColumnJob* jobs, u32 textColumns, u8* output,
            u8* characters) {
  SHARED u64 gathered[WARPS_PER_BLOCK][WARP_SIZE * SHORT_TEXT_BYTES / 8];
  u8* stage = (u8*)gathered[warpInBlock()];
  u32 groups = (rowCount + taskRows - 1) / taskRows;

  forEachByWarp(groups * textColumns * parts, [&](u32 task) {
    u32 part = task % parts, column = task / parts % textColumns, group = task / parts / textColumns;
    u32* offsets = (u32*)(output + jobs[column].valuesAt);
    u8* data = characters + jobs[column].charactersAt;
    u32 offset = taskOffsets[column * groups + group];
    u32 past = lesser((group + 1) * taskRows, rowCount);
    if (group == 0 && part == 0 && laneIndex() == 0) offsets[0] = 0;

    for (u32 first = group * taskRows; first < past; first += WARP_SIZE) {
      u32 row = first + laneIndex();
      TextPiece piece = row < past ? pieces[(u64)column * rowCount + row] : TextPiece{};
      Scan lengths = warpScan<Sum>(piece.length);
      if (part == 0 && row < past) offsets[row + 1] = offset + lengths.before + piece.length;

      if (WARP_SIZE == 1 || lengths.total > WARP_SIZE * SHORT_TEXT_BYTES) {
        for (u32 lane = part; lane < WARP_SIZE; lane += parts) {
          TextPiece shared = {shuffle(piece.source, lane), shuffle(piece.length, lane)};
          unescape(text, marks, shared, data + offset + shuffle(lengths.before, lane),
                   [](u8* to, const u8* from, u32 length) { warpCopy(to, from, length); });
        }
      } else if (part == 0) {
        unescape(text, marks, piece, stage + lengths.before,
                 [](u8* to, const u8* from, u32 length) { laneCopy(to, from, length); });
        syncWarp();
        warpCopy(data + offset, stage, lengths.total);
        syncWarp();
      }
      offset += lengths.total;
    }
  });
}
