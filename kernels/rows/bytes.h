// Writes strings. A scattered store costs a GPU the same at any width, so they are whole words.
#pragma once
#include "../collectives.h"
#include "contract.h"

// Stores the bytes of `value` from `first` up to `past`. The word's others may be another lane's.
INLINE void storeBytes(u64* word, u64 value, u32 first, u32 past) {
  if (past - first == 8) return void(*word = value);
  auto store = [&](auto type, bool isWanted) {
    typedef decltype(type) Piece;
    if (!isWanted || first + sizeof(Piece) > past) return;
    *(Piece*)((u8*)word + first) = value >> 8 * first;
    first += sizeof(Piece);
  };
  store(u8{}, first & 1), store(u16{}, first & 2), store(u32{}, true);
  store(u16{}, true), store(u8{}, true);
}

// One lane's output, from any address on.
struct WordWriter {
  u64* word;
  u64 pending = 0;
  u32 first, filled;

  INLINE WordWriter(u8* start) : first((u64)start % 8), filled(first) {
    word = (u64*)(start - first);
  }
  INLINE u8* next() const { return (u8*)word + filled; }

  // The bytes past `count` are zeros.
  INLINE void append(u64 bytes, u32 count) {
    pending |= bytes << 8 * filled;
    filled += count;
    if (filled < 8) return;
    storeBytes(word++, pending, first, 8);
    first = 0, filled -= 8;
    pending = filled > 0 ? bytes >> 8 * (count - filled) : 0;
  }

  // Returns the union of the words.
  INLINE u64 appendText(const u8* text, u32 length) {
    u64 seen = 0;
    for (ByteReader reader(text, length); reader.left > 0;) {
      u32 count = lesser(reader.left, 8u);
      u64 bytes = reader.peek() & ~0ull >> (64 - 8 * count);
      reader.skip(count);
      append(bytes, count);
      seen |= bytes;
    }
    return seen;
  }

  INLINE void padToWord() { append(0, (8 - filled) % 8); }
  INLINE void finish() { storeBytes(word, pending, first, filled); }
};

// A long string would hold its warp up, so it is listed in pieces that the whole grid then shares.
struct LongCopy {
  u8* to;
  const u8* from;
  u64 length;
};
static_assert(sizeof(LongCopy) == LONG_COPY_BYTES, "the host sizes the list");

constexpr u32 LEAST_PIECE_BYTES = 4096, MOST_PIECES = 8192;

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

KERNEL(8) rowsCopyLong(Job job) {
  forEachByWarp(*pointerTo<u32>(job.longCopyCount), [&](u32 index) {
    LongCopy copy = pointerTo<LongCopy>(job.longCopies)[index];
    warpCopy(pointerTo<u8>((u64)copy.to), pointerTo<u8>((u64)copy.from), copy.length);
  });
}
