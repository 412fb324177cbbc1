// Fills a tile's slots and null bits from the columns. The tile starts as zeros.
#pragma once
#include "numbers.h"
#include "tile.h"

// A bitmap's bits for one lane's turns in a task.
struct LaneBits {
  const u32* words;
  u32 skipped;

  INLINE LaneBits(u64 bitmap, u32 first)
      : words(pointerTo<u32>(bitmap) + first / 32), skipped(first % 32) {}
  INLINE bool operator[](u32 turn) const {
    u32 bit = skipped + turn * WARP_SIZE;
    return words[bit / 32] >> bit % 32 & 1;
  }
};

// Starts fetching what the task will read.
INLINE void prefetchTask(const Tile& tile, const Task& task) {
  if (WARP_SIZE == 1 || task.codec > CODEC_COPY8 || !PREFETCH) return;
  u32 first = tile.inChunk(task.firstRow), rows = lesser(TASK_ROWS, tile.rows - task.firstRow);
  const u8* values = pointerTo<u8>(task.values) + ((u64)first << task.codec);
  for (u32 at = 0; at < rows << task.codec; at += PREFETCH) prefetch(values + at);
}

// `originOf(row)` is where the row's first byte would be in the tile.
template <bool HAS_TEXT, class OriginOf> struct SlotWriter {
  const Tile& tile;
  Task task;
  OriginOf originOf;

  INLINE u8* slot(u32 row) const { return originOf(row) + task.at; }
  INLINE u32 rowOf(u32 turn) const { return task.firstRow + rowAt(turn); }
  INLINE u32 firstInChunk() const { return tile.inChunk(rowOf(0)); }

  // Calls `store(row, value, isValid)`. All of a lane's loads start before it waits for one.
  template <class Load, class Store> INLINE void transfer(Load load, Store store) const {
    decltype(load(0)) values[ROWS_PER_LANE];
    bool isValid[ROWS_PER_LANE];
#pragma unroll 4
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++)
      if (rowOf(turn) < tile.rows) values[turn] = load(turn);
#pragma unroll 4
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++)
      isValid[turn] = !task.validity || rowOf(turn) >= tile.rows ||
                      LaneBits(task.validity, firstInChunk())[turn];
#pragma unroll 4
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++)
      if (rowOf(turn) < tile.rows) store(rowOf(turn), values[turn], isValid[turn]);
  }

  template <class T, class Store> INLINE void transferValues(Store store) const {
    const T* values = pointerTo<T>(task.values) + firstInChunk();
    transfer([&](u32 turn) { return values[turn * WARP_SIZE]; }, store);
  }

  template <class T> INLINE void copy() const {
    transferValues<T>(
        [&](u32 row, T value, bool isValid) { *(T*)slot(row) = isValid ? value : 0; });
  }

  INLINE void unpackBools() const {
    LaneBits values(task.values, firstInChunk());
    transfer([&](u32 turn) { return values[turn]; },
             [&](u32 row, bool value, bool isValid) { *slot(row) = value && isValid; });
  }

  template <class T> INLINE void convert(const Item& item, const Rule& rule) const {
    transferValues<T>([&](u32 row, T given, bool isValid) {
      if (!isValid) return;
      Int128 value = widened(given);
      if (u32 fault = applyRule(rule, value)) tile.report(row, item.column, fault);
      storeInteger(slot(row), rule.slotBytes, value);
    });
  }

  INLINE void convert() const {
    Item item = tile.item(task.index);
    Rule rule = tile.rule(item);
    if (rule.columnBytes == 4) convert<i32>(item, rule);
    else if (rule.columnBytes == 8) convert<i64>(item, rule);
    else convert<Int128>(item, rule);
  }

  // Its slot, or in a table without strings the bytes that the slot refers to.
  template <class T> INLINE void writeWideDecimal(const Item& item) const {
    transferValues<T>([&](u32 row, T given, bool isValid) {
      Int128 value = widened(given);
      BigEndian bytes = isValid ? BigEndian::of(value) : BigEndian{};
      if (!HAS_TEXT && task.codec == CODEC_DECIMAL_BYTES) return bytes.store((u64*)slot(row));
      // Any uint64 fits.
      if (u32 fault = isValid && sizeof(T) > 8 ? applyRule(tile.rule(item), value) : FAULT_NONE)
        tile.report(row, item.column, fault);
      u32 offset = HAS_TEXT ? positionOf(tile.job, item.reference, tile.inTable(row))
                            : tile.job.fixedBytes + sizeof(u64[2]) * item.reference;
      Reference{offset, bytes.length}.store(tile.job, slot(row));
    });
  }

  INLINE void writeWideDecimal() const {
    Item item = tile.item(task.index);
    if (tile.rule(item).columnBytes == 8) writeWideDecimal<u64>(item);
    else writeWideDecimal<Int128>(item);
  }

  INLINE void writeTextSlot() const {
    const Job& job = tile.job;
    Item item = tile.item(task.index);
    const u32* offsets = pointerTo<u32>(tile.chunk(item.column).offsets) + firstInChunk();
    auto load = [&](u32 turn) {
      return Reference{positionOf(job, item.reference, tile.inTable(rowOf(turn))),
                       offsets[turn * WARP_SIZE + 1] - offsets[turn * WARP_SIZE]};
    };
    transfer(load, [&](u32 row, Reference reference, bool isValid) {
      if (!isValid) reference = {job.isUnsafeRow ? 0 : reference.offset, 0};
      reference.store(job, slot(row));
    });
  }

  // Each lane loads 32 rows of one column's bits, and is left with 32 columns of one row's.
  INLINE void writeNulls() const {
    constexpr u32 WORDS = TASK_ROWS / 32;
    u32 firstColumn = tile.item(task.index).column, firstRow = task.firstRow;
    u32 columns = lesser(tile.job.columnCount - firstColumn, 32u);
    u32 bits[WORDS][TURNS_PER_WORD];
    for (u32 turn = 0; turn < TURNS_PER_WORD; turn++) {
      bool isColumn = rowAt(turn) < columns;
      u64 validity = isColumn ? tile.chunk(firstColumn + rowAt(turn)).validity : 0;
#pragma unroll
      for (u32 word = 0; word < WORDS; word++) {
        u32 valid = validity ? bitsOf(validity, firstRow + 32 * word) : ~0u;
        bits[word][turn] = !isColumn ? 0 : tile.job.isUnsafeRow ? ~valid : valid;
      }
    }
#pragma unroll
    for (u32 word = 0; word < WORDS; word++) {
      transposeBits(bits[word]);
      for (u32 turn = 0; turn < TURNS_PER_WORD; turn++) {
        u32 row = firstRow + 32 * word + rowAt(turn);
        if (row >= tile.rows) continue;
        u8* bytes = slot(row);
#pragma unroll
        for (u32 byte = 0; byte < 4; byte++)
          if (8 * byte < columns) bytes[byte] = bits[word][turn] >> 8 * byte;
      }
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
    switch (task.codec) {
    case CODEC_COPY1: return copy<u8>();
    case CODEC_COPY2: return copy<u16>();
    case CODEC_COPY4: return copy<u32>();
    case CODEC_COPY8: return copy<u64>();
    case CODEC_BOOL: return unpackBools();
    case CODEC_CONVERT: return convert();
    case CODEC_NULLS: return writeNulls();
    case CODEC_WIDE_DECIMAL:
    case CODEC_DECIMAL_BYTES: return writeWideDecimal();
    }
    if (HAS_TEXT) writeTextSlot();
  }
};

template <bool HAS_TEXT, class OriginOf>
INLINE void writeSlots(const Tile& tile, OriginOf originOf) {
  tile.forEachTask(
      [&](const Task& task) { prefetchTask(tile, task); },
      [&](const Task& task) { SlotWriter<HAS_TEXT, OriginOf>{tile, task, originOf}.run(); });
}
