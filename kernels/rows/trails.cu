// Finds the rows of Spark's stream. Only a row's size tells where the next one is, so a warp
// guesses where the first row of its stretch starts, and follows the sizes from there. The host
// keeps the trails that join up.
#pragma once
#include "../collectives.h"
#include "sizes.h"

// A guess must lead this far, by sizes that are no longer than most rows are.
constexpr u32 GUESS_ROWS = 16, MOST_GUESSED_BYTES = 1 << 24;

INLINE u32 sizeAt(const u8* prefix) { return reversedBytes(*(const u32*)prefix) >> 32; }

struct SparkStream {
  const u8* bytes;
  u64 length;
  u32 rowBytes, fixedBytes; // As in a job.

  // Why no row of at most `room` bytes starts here, if none does.
  INLINE u32 stopAt(u64 position, u32 room, u32& size) const {
    if (length - position < PREFIX_BYTES) return STOP_NO_SIZE;
    size = sizeAt(bytes + position);
    if (!isRowSize(size, rowBytes, fixedBytes)) return STOP_WRONG_SIZE;
    if (size > length - position - PREFIX_BYTES) return STOP_CUT_SHORT;
    return size > room ? STOP_NO_ROOM : STOP_NONE;
  }

  // Whether a row seems to start here, and to end by `latestEnd`.
  INLINE bool isLikelyRow(u64 position, u64 latestEnd) const {
    for (u32 row = 0, size = 0; row < GUESS_ROWS; row++) {
      if (stopAt(position, MOST_GUESSED_BYTES, size))
        return row > 0 && length - position <= PREFIX_BYTES;
      position += PREFIX_BYTES + size;
      if (row == 0 && position > latestEnd) return false;
    }
    return true;
  }

  // The whole warp calls these two. Without a guess they return `past`.
  INLINE u64 firstLikelyRow(u64 first, u64 past, u64 latestEnd) const {
    for (; first < past; first += PREFIX_BYTES * WARP_SIZE) {
      u64 own = first + PREFIX_BYTES * laneIndex();
      if (u32 likely = warpBallot(own < past && isLikelyRow(own, latestEnd)))
        return first + PREFIX_BYTES * trailingZeros(likely);
    }
    return past;
  }

  INLINE u64 guessRow(u64 first, u64 past) const {
    if (u64 step = PREFIX_BYTES + rowBytes; rowBytes) return (first + step - 1) / step * step;
    // Values such as the double 2.0 look like sizes. Following them soon fails or leads to a true
    // row, so the guess is made a stretch earlier.
    for (u64 from = first - STRETCH_BYTES;;) {
      u64 position = firstLikelyRow(from, first, first);
      if (position == first) return firstLikelyRow(first, past, length);
      for (u32 size = 0; position < first && !stopAt(position, MOST_GUESSED_BYTES, size);)
        position += PREFIX_BYTES + size;
      if (position >= first) return position;
      from = position + PREFIX_BYTES;
    }
  }
};

// Makes a trail for each of `count` stretches. The first one starts at `known`, where a row does.
KERNEL(6)
rowsFindTrails(const u8* bytes, u64 length, u32 rowBytes, u32 fixedBytes, u64 known, u32 room,
               Trail* trails, u32 count) {
  SparkStream stream = {bytes, length, rowBytes, fixedBytes};
  forEachByWarp(count, [&](u32 index) {
    u64 first = (known / STRETCH_BYTES + index) * STRETCH_BYTES;
    u64 past = lesser(first + STRETCH_BYTES, length);
    u64 start = index == 0 ? known : stream.guessRow(first, past);
    Trail trail = {(u32)(start - first)};
    while (start + trail.bytes < past) {
      u32 used = trail.bytes - PREFIX_BYTES * trail.rows;
      trail.stop = stream.stopAt(start + trail.bytes, room - used, trail.size);
      if (trail.stop) break;
      trail.rows++, trail.bytes += PREFIX_BYTES + trail.size;
    }
    if (laneIndex() == 0) trails[index] = trail;
  });
}

// Writes a batch's offsets. Each of its trails goes from one mark to the next.
KERNEL(6) rowsPlaceTrails(const u8* bytes, const TrailMark* marks, u32 count, u32* offsets) {
  forEachByLane(count, [&](u32 index) {
    u32 offset = marks[index].offset, pastRow = marks[index + 1].row;
    if (index == 0) offsets[0] = 0;
    for (u32 row = marks[index].row; row < pastRow; row++)
      offsets[row + 1] = offset += sizeAt(bytes + offset + PREFIX_BYTES * row);
  });
}
