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

// Copies a piece with one lane, a stretch between two dropped quotes at a time.
INLINE void copyByLane(const u8* text, const Marks* marks, TextPiece piece, u8* to) {
  for (u32 from = piece.start(), left = piece.length; left > 0;) {
    u32 length = piece.hasEscapes() ? lesser(nextQuote(marks, from) + 1 - from, left) : left;
    laneCopy(to, text + from, length);
    to += length, from += length + 1, left -= length;
  }
}

// The same for a dialect with an escape character, a byte at a time.
INLINE void copyUnescaped(Window window, const Marks* marks, TextPiece piece, u8* to) {
  u32 before = piece.start() - 1;
  bool isQuoted =
      piece.length > 0 && marks[before / WORD_BYTES].quotes() >> before % WORD_BYTES & 1;
  unescape(window.text, {piece.start(), window.end}, window.dialect, isQuoted, piece.length, to);
}

struct alignas(16) Bytes16 {
  u32 words[4];
};

// Copies a piece with the whole warp. Each lane drops the second of each "" from its 16 bytes, and
// the rest are closed up in `stage`. What is read past the piece's end is never copied out.
INLINE void copyByWarp(const u8* text, u32 textEnd, const Marks* marks, TextPiece piece, u8* to,
                       u8* stage) {
  if (!piece.hasEscapes()) return warpCopy(to, text + piece.start(), piece.length);
  u32 skipped = piece.start() % 16, quotesSoFar = 0;
  for (u32 at = piece.start() - skipped + 16 * laneIndex(), left = piece.length; left > 0;) {
    Bytes16 bytes = {};
    u32 quotes = 0;
    if (at < textEnd) {
      bytes = *(const Bytes16*)(text + at);
      quotes = (u16)(marks[at / WORD_BYTES].quotes() >> at % WORD_BYTES);
      if (laneIndex() == 0) quotes &= ~0u << skipped;
    }
    Scan counts = warpScan<Sum>(countBits(quotes));
    u32 odd = (quotesSoFar + counts.before) % 2;
    u32 dropped = quotes & ((u32)runningParity(quotes) ^ (odd ? 0 : ~0u));
    u8* own = stage + 16 * laneIndex() - (quotesSoFar % 2 + counts.before) / 2;
#pragma unroll
    for (u32 i = 0; i < 16; i++)
      if (!(dropped >> i & 1)) *own++ = bytes.words[i / 4] >> 8 * (i % 4);
    syncWarp();
    u32 kept = lesser(16 * WARP_SIZE - skipped - (quotesSoFar % 2 + counts.total) / 2, left);
    warpCopy(to, stage + skipped, kept);
    syncWarp();
    to += kept, left -= kept, at += 16 * WARP_SIZE, quotesSoFar += counts.total, skipped = 0;
  }
}

// Up to this average length, each lane gathers its own value. Beyond it, the warp shares each.
constexpr u32 SHORT_TEXT_BYTES = 64;

// `parts` warps share each task, which keeps the device busy when values are few and long.
KERNEL(4)
csvCopyText(const u8* text, Bounds bounds, Dialect dialect, const Marks* marks,
            const TextPiece* pieces, const u32* taskOffsets, u32 rowCount, u32 taskRows, u32 parts,
            const ColumnJob* jobs, u32 textColumns, u8* output, u8* characters) {
  SHARED u64 gathered[WARPS_PER_BLOCK][WARP_SIZE * SHORT_TEXT_BYTES / 8];
  u8* stage = (u8*)gathered[warpInBlock()];
  u32 groups = (rowCount + taskRows - 1) / taskRows;

  forEachByWarp(groups * textColumns * parts, [&](u32 task) {
    u32 part = task % parts, column = task / parts % textColumns,
        group = task / parts / textColumns;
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

      if (dialect.escape != NONE) {
        if (part == 0)
          copyUnescaped({bounds, text, dialect}, marks, piece, data + offset + lengths.before);
      } else if (WARP_SIZE == 1) {
        copyByLane(text, marks, piece, data + offset);
      } else if (lengths.total > WARP_SIZE * SHORT_TEXT_BYTES) {
        for (u32 lane = part; lane < WARP_SIZE; lane += parts) {
          TextPiece shared = {shuffle(piece.source, lane), shuffle(piece.length, lane)};
          copyByWarp(text, bounds.end, marks, shared, data + offset + shuffle(lengths.before, lane),
                     stage);
        }
      } else if (part == 0) {
        copyByLane(text, marks, piece, stage + lengths.before);
        syncWarp();
        warpCopy(data + offset, stage, lengths.total);
        syncWarp();
      }
      offset += lengths.total;
    }
  });
}
