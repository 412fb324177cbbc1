// Fills a tile's slots and null bits from the columns. The tile starts as zeros.
#pragma once
#include "numbers.h"
#include "tile.h"

// A warp's share of one item.
struct SlotWriter {
  const Tile& tile;
  Item item;
  u32 firstRow;
  u8* slots; // In the tile's first row.

  INLINE u8* slot(u32 row) const { return slots + 8 * tile.band.stride * row; }

  // All of a lane's loads start before it waits for one. Past the last row, it loads that again.
  template <class Load, class Store> INLINE void transfer(Load load, Store store) const {
    Chunk chunk = tile.chunk(item.column);
    auto rowOf = [&](u32 turn) { return lesser(firstRow + rowAt(turn), tile.rows - 1); };
    decltype(load(chunk, 0)) values[ROWS_PER_LANE];
    bool hasValue[ROWS_PER_LANE];
#pragma unroll
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++)
      values[turn] = load(chunk, tile.inChunk(rowOf(turn)));
#pragma unroll
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++)
      hasValue[turn] = isValid(chunk, tile.inChunk(rowOf(turn)));
#pragma unroll
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++) {
      u32 row = firstRow + rowAt(turn);
      if (hasValue[turn] && row < tile.rows) store(row, values[turn]);
    }
  }

  template <class T> static INLINE T valueAt(const Chunk& chunk, u32 row) {
    return pointerTo<T>(chunk.values)[row];
  }

  template <class T> INLINE void copy() const {
    transfer([](const Chunk& chunk, u32 row) { return valueAt<T>(chunk, row); },
             [&](u32 row, T value) { *(T*)slot(row) = value; });
  }

  INLINE void unpackBools() const {
    transfer([](const Chunk& chunk, u32 row) { return getBit(pointerTo<u8>(chunk.values), row); },
             [&](u32 row, bool value) { *slot(row) = value; });
  }

  template <class T> INLINE void convert(const Rule& rule) const {
    transfer([](const Chunk& chunk, u32 row) { return valueAt<T>(chunk, row); },
             [&](u32 row, T given) {
               Int128 value = widened(given);
               if (u32 fault = applyRule(rule, value)) tile.report(row, item.column, fault);
               storeInteger(slot(row), rule.slotBytes, value);
             });
  }

  INLINE void convert() const {
    Rule rule = tile.rule(item);
    if (rule.columnBytes == 4) convert<i32>(rule);
    else if (rule.columnBytes == 8) convert<i64>(rule);
    else convert<Int128>(rule);
  }

  // Each lane loads 32 rows of one column's bits, and is left with 32 columns of one row's.
  INLINE void writeNulls() const {
    constexpr u32 WORDS = TASK_ROWS / 32;
    u32 columns = lesser(tile.job.columnCount - item.column, 32u);
    u32 bits[WORDS][TURNS_PER_WORD];
    for (u32 turn = 0; turn < TURNS_PER_WORD; turn++) {
      bool isColumn = rowAt(turn) < columns;
      u64 validity = isColumn ? tile.chunk(item.column + rowAt(turn)).validity : 0;
#pragma unroll
      for (u32 word = 0; word < WORDS; word++) {
        u32 valid = validity ? bitsOf(validity, firstRow + 32 * word) : ~0u;
        bits[word][turn] = !isColumn ? 0 : tile.job.isUnsafeRow ? ~valid : valid;
      }
    }
#pragma unroll
    for (u32 word = 0; word < WORDS; word++) {
      transposeBits(bits[word]);
      for (u32 turn = 0; turn < TURNS_PER_WORD; turn++)
        for (u32 byte = 0; 8 * byte < columns; byte++)
          slot(firstRow + 32 * word + rowAt(turn))[byte] = bits[word][turn] >> 8 * byte;
    }
  }

  // The bits of 32 of the tile's rows. No word past its last row's is read.
  INLINE u32 bitsOf(u64 bitmap, u32 row) const {
    u32 bit = tile.inChunk(row), last = tile.inChunk(tile.rows - 1) / 32;
    const u32* words = pointerTo<u32>(bitmap);
    u64 high = bit % 32 > 0 ? words[lesser(bit / 32 + 1, last)] : 0;
    return (high << 32 | words[lesser(bit / 32, last)]) >> bit % 32;
  }

  // Swaps ever smaller blocks of a 32 by 32 matrix across its diagonal.
  static INLINE void transposeBits(u32 (&own)[TURNS_PER_WORD]) {
    u32 mask = 0xffff;
#pragma unroll
    for (u32 distance = 16; distance > 0; distance /= 2, mask ^= mask << distance) {
      u32 partner[TURNS_PER_WORD];
      for (u32 turn = 0; turn < TURNS_PER_WORD; turn++)
        partner[turn] =
            shuffle(own[turn ^ distance / WARP_SIZE], laneIndex() ^ distance % WARP_SIZE);
      for (u32 turn = 0; turn < TURNS_PER_WORD; turn++)
        own[turn] = rowAt(turn) & distance
                        ? (own[turn] & ~mask) | (partner[turn] & ~mask) >> distance
                        : (own[turn] & mask) | (partner[turn] & mask) << distance;
    }
  }

  INLINE void run() const {
    switch (item.codec) {
    case CODEC_COPY1: return copy<u8>();
    case CODEC_COPY2: return copy<u16>();
    case CODEC_COPY4: return copy<u32>();
    case CODEC_COPY8: return copy<u64>();
    case CODEC_BOOL: return unpackBools();
    case CODEC_CONVERT: return convert();
    case CODEC_NULLS: return writeNulls();
    }
  }
};
