// Moves strings. Stores to parts of a sector are slow on a GPU, so short strings are put together
// in shared memory, and long ones are copied by whole warps.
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

// Puts a lane's string at any byte of shared memory that starts as zeros. Returns the union of its
// words.
INLINE u64 stageText(u64* words, u32 at, const u8* text, u32 length) {
  u32* to = (u32*)words + at / 4;
  u32 shift = at % 4 * 8, carry = 0;
  u64 seen = 0;
  for (ByteReader reader(text, length); reader.left > 0; to += 2) {
    u32 count = lesser(reader.left, 8u);
    u64 bytes = reader.peek() & ~0ull >> (64 - 8 * count), shifted = bytes << shift;
    reader.skip(count);
    orIntoShared(to, (u32)shifted | carry);
    if (shifted >> 32) orIntoShared(to + 1, shifted >> 32);
    carry = bytes >> 32 << shift >> 32;
    seen |= bytes;
  }
  if (carry) orIntoShared(to, carry);
  return seen;
}

// A long string would hold its warp up, so it is listed in pieces that the whole grid then shares.
struct LongCopy {
  u8* to;
  const u8* from;
  u64 length;

  INLINE void run() const { warpCopy(pointerTo<u8>((u64)to), pointerTo<u8>((u64)from), length); }
};
static_assert(sizeof(LongCopy) == LONG_COPY_BYTES, "the host sizes the list");

constexpr u32 LEAST_PIECE_BYTES = LONG_TEXT_BYTES, MOST_PIECES = 8192;

// The whole warp calls this. A lane with nothing to copy gives the length 0.
INLINE void listLongCopy(const Job& job, u8* to, const u8* from, u32 length) {
  if (!warpBallot(length > 0)) return;
  u32 pieceBytes = (length / (LEAST_PIECE_BYTES * MOST_PIECES) + 1) * LEAST_PIECE_BYTES;
  Scan pieces = warpScan<Sum>((length + pieceBytes - 1) / pieceBytes);
  u32 listed = laneIndex() == 0 ? fetchAndAdd(pointerTo<u32>(job.longCopyCount), pieces.total) : 0;
  LongCopy* copy = pointerTo<LongCopy>(job.longCopies) + shuffle(listed, 0) + pieces.before;
  for (u32 at = 0; at < length; at += pieceBytes)
    *copy++ = {to + at, from + at, lesser(pieceBytes, length - at)};
}

// The whole warp copies each lane's string in turn.
INLINE void copyEachText(const Job& job, u8* to, const u8* from, u32 length) {
  bool isLong = length > LONG_TEXT_BYTES;
  listLongCopy(job, to, from, isLong ? length : 0);
  for (u32 lanes = warpBallot(length > 0 && !isLong); lanes; lanes &= lanes - 1)
    broadcast(LongCopy{to, from, length}, trailingZeros(lanes)).run();
}

KERNEL(8) rowsCopyLong(Job job) {
  forEachByWarp(*pointerTo<u32>(job.longCopyCount),
                [&](u32 index) { LongCopy(pointerTo<LongCopy>(job.longCopies)[index]).run(); });
}
