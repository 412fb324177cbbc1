// Spark's stream: each row follows its size, as four big-endian bytes.
#pragma once
#include "../parts.h"
#include "contract.h"

// Copies between a batch and its part of a stream, which is aligned to four bytes. A warp takes
// FRAMING_PIECE_BYTES of the batch, and each lane finds the row of its own word.
KERNEL(8)
rowsReframe(u8* data, const u32* offsets, u32 count, u32 dataBytes, u8* stream, u32 isToStream) {
  forEachByWarp((dataBytes + FRAMING_PIECE_BYTES - 1) / FRAMING_PIECE_BYTES, [&](u32 piece) {
    u32 first = piece * FRAMING_PIECE_BYTES, past = lesser(first + FRAMING_PIECE_BYTES, dataBytes);
    u32 row = lastAtMost(count, first, [&](u32 index) { return offsets[index]; });
    for (u32 at = first + 8 * laneIndex(); at < past; at += 8 * WARP_SIZE) {
      while (row + 1 < count && offsets[row + 1] <= at) row++;
      u32* framed = (u32*)(stream + at + PREFIX_BYTES * ((u64)row + 1));
      u64* word = (u64*)(data + at);
      if (!isToStream) {
        *word = framed[0] | (u64)framed[1] << 32;
        continue;
      }
      u64 bytes = *word;
      framed[0] = bytes, framed[1] = bytes >> 32;
      if (offsets[row] == at) framed[-1] = reversedBytes(offsets[row + 1] - at) >> 32;
    }
  });
}
