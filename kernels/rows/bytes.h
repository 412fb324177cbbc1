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
  if (length == 0) return 0;
  u32 head = at % 8, last = (head + length - 1) / 8, own = (u64)text % 8;
  // Each word is made of two of the source's. Only those with some of the string are loaded.
  u32 skipped = (own - head) % 8;
  const u64* from = (const u64*)(text - head - skipped);
  u64* to = words + at / 8;
  u64 low = own >= head ? from[0] : 0, mask = ~0ull << 8 * head, seen = 0;
  auto next = [&](u64 high) {
    u64 word = joinWords(low, high, skipped);
    return low = high, word;
  };
  // The first and the last word are shared with other lanes' strings.
  auto merge = [](u64* shared, u64 word) {
    orIntoShared((u32*)shared, word), orIntoShared((u32*)shared + 1, word >> 32);
  };
  u64 lastHigh = skipped + head + length > 8 * last + 8 ? from[last + 1] : 0;
  u64 second = last > 0 ? from[1] : 0, ahead = last > 1 ? from[2] : 0;
  if (last > 0) merge(to, seen = next(second) & mask), mask = ~0ull;
#pragma unroll 1
  for (u32 word = 1; word < last; word++) {
    u64 high = ahead;
    if (word + 1 < last) ahead = from[word + 2];
    seen |= to[word] = next(high);
  }
  u64 tail = next(lastHigh) & mask & ~0ull >> 8 * (8 * last + 8 - head - length);
  merge(to + last, tail);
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

constexpr u32 LONG_PIECE_BYTES = 4 * LONG_TEXT_BYTES;

// The whole warp calls this with the same copy.
INLINE void listPieces(const Job& job, LongCopy whole) {
  u32 count = (whole.length + LONG_PIECE_BYTES - 1) / LONG_PIECE_BYTES;
  u32 listed = laneIndex() == 0 ? fetchAndAdd(pointerTo<u32>(job.longCopyCount), count) : 0;
  LongCopy* pieces = pointerTo<LongCopy>(job.longCopies) + shuffle(listed, 0);
#pragma unroll 1
  for (u32 piece = laneIndex(); piece < count; piece += WARP_SIZE) {
    u32 at = piece * LONG_PIECE_BYTES;
    pieces[piece] = {whole.to + at, whole.from + at,
                     lesser(whole.length - at, (u64)LONG_PIECE_BYTES)};
  }
}

// The whole warp takes each lane's string in turn.
INLINE void copyEachText(const Job& job, u8* to, const u8* from, u32 length) {
  forEachLanesJob(length > 0, LongCopy{to, from, length}, [&](const LongCopy& copy) {
    if (copy.length > LONG_TEXT_BYTES) listPieces(job, copy);
    else copy.run<1>();
  });
}

KERNEL(6) rowsCopyLong(Job job) {
  forEachByWarp(*pointerTo<u32>(job.longCopyCount),
                [&](u32 index) { LongCopy(pointerTo<LongCopy>(job.longCopies)[index]).run<4>(); });
}
