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
INLINE u32 stageText(u64* words, u32 at, const u8* text, u32 length) {
  if (length == 0) return 0;
  u32 head = at % 4, last = (head + length - 1) / 4, own = (u32)(u64)text % 4;
  // Each word is made of two of the source's. Only those with some of the string are loaded.
  u32 skipped = (own - head) % 4;
  const u32* from = (const u32*)(text - head - skipped);
  u32* to = (u32*)words + at / 4;
  u32 low = own >= head ? from[0] : 0, mask = ~0u << 8 * head, seen = 0;
  auto next = [&](u32 high) {
    u32 word = ((u64)high << 32 | low) >> 8 * skipped;
    return low = high, word;
  };
  u32 lastHigh = skipped + head + length > 4 * last + 4 ? from[last + 1] : 0;
  if (last > 0) orIntoShared(to, seen = next(from[1]) & mask), mask = ~0u;
#pragma unroll 4
  for (u32 word = 1; word < last; word++) seen |= to[word] = next(from[word + 1]);
  u32 tail = next(lastHigh) & mask & ~0u >> 8 * (4 * last + 4 - head - length);
  orIntoShared(to + last, tail);
  return seen | tail;
}

// A long string would hold its warp up, so it is listed in pieces that the whole grid then shares.
struct LongCopy {
  u8* to;
  const u8* from;
  u64 length;

  template <u32 AT_ONCE> INLINE void run() const {
    warpCopy<AT_ONCE>(pointerTo<u8>((u64)to), pointerTo<u8>((u64)from), length);
  }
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
    broadcast(LongCopy{to, from, length}, trailingZeros(lanes)).run<1>();
}

KERNEL(6) rowsCopyLong(Job job) {
  forEachByWarp(*pointerTo<u32>(job.longCopyCount),
                [&](u32 index) { LongCopy(pointerTo<LongCopy>(job.longCopies)[index]).run<4>(); });
}
