// Stores that are not of whole words, and copies of the strings that are not staged.
#pragma once
#include "tile.h"

// Stores the bytes of `value` from `first` up to `past`, which are fewer than eight.
INLINE void storeBytes(u64* word, u64 value, u32 first, u32 past) {
  auto store = [&](auto type, bool isWanted) {
    typedef decltype(type) Piece;
    if (!isWanted || first + sizeof(Piece) > past) return;
    *(Piece*)((u8*)word + first) = value >> 8 * first;
    first += sizeof(Piece);
  };
  store(u8{}, first & 1), store(u16{}, first & 2), store(u32{}, true);
  store(u16{}, true), store(u8{}, true);
}

// Stores the words that a range of bytes covers in part. The range counts from both pointers.
INLINE void storeEdges(u64* to, const u64* origin, u32 first, u32 past) {
  if (first % 8 > 0)
    storeBytes(to + first / 8, origin[first / 8], first % 8, lesser(past - first / 8 * 8, 8u));
  if (past % 8 > 0 && past / 8 * 8 >= first)
    storeBytes(to + past / 8, origin[past / 8], 0, past % 8);
}

// A long string would hold its warp up, so it is listed in pieces that the whole grid then shares.
static_assert(sizeof(WarpCopy) == LONG_COPY_BYTES, "the host sizes the list");

constexpr u32 LONG_PIECE_BYTES = 4 * LONG_TEXT_BYTES;

// The whole warp calls this with the same copy.
INLINE void listPieces(const Job& job, WarpCopy whole) {
  u32 count = (whole.length + LONG_PIECE_BYTES - 1) / LONG_PIECE_BYTES;
  u32 listed = laneIndex() == 0 ? fetchAndAdd(pointerTo<u32>(job.longCopyCount), count) : 0;
  WarpCopy* pieces = pointerTo<WarpCopy>(job.longCopies) + shuffle(listed, 0);
#pragma unroll 1
  for (u32 piece = laneIndex(); piece < count; piece += WARP_SIZE) {
    u32 at = piece * LONG_PIECE_BYTES;
    pieces[piece] = {whole.to + at, whole.from + at,
                     lesser(whole.length - at, (u64)LONG_PIECE_BYTES)};
  }
}

// The whole warp takes each lane's string in turn.
INLINE void copyEachText(const Job& job, u8* to, const u8* from, u32 length) {
  forEachLanesJob(length > 0, WarpCopy{to, from, length}, [&](const WarpCopy& copy) {
    if (copy.length > LONG_TEXT_BYTES) listPieces(job, copy);
    else copy.run();
  });
}

KERNEL(6) rowsCopyLong(Job job) {
  forEachByWarp(*pointerTo<u32>(job.longCopyCount),
                [&](u32 index) { WarpCopy(pointerTo<WarpCopy>(job.longCopies)[index]).run<4>(); });
}
