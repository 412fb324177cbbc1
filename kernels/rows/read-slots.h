// Fills the columns from a tile's slots. A null's slot is ignored, and its value is zero.
#pragma once
#include "numbers.h"
#include "tile.h"

// Where a row is in its batch. One that is out of place has the size 0.
struct Extent {
  u32 start, size;
};

// A warp's share of one item.
struct SlotReader {
  const Tile& tile;
  Item item;
  Chunk chunk;
  u32 firstRow;
  const u64* words;
  const Extent* extents;

  INLINE const u8* bytesOf(u32 row) const { return (const u8*)(words + row * tile.band.stride); }
  INLINE const u8* slot(u32 row) const { return bytesOf(row) + item.at; }
  INLINE bool hasValue(u32 row) const {
    return getBit(bytesOf(row), item.nullBit) != (bool)tile.job.isUnsafeRow;
  }

  template <class Body> INLINE void forEachRow(Body body) const {
#pragma unroll 4
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++)
      if (firstRow + rowAt(turn) < tile.rows) body(firstRow + rowAt(turn));
  }

  // Writes the task's words of a bitmap, and returns how many bits it set.
  template <class Test> INLINE u32 packBits(u64 bitmap, Test test) const {
    u32* to = pointerTo<u32>(bitmap) + tile.inChunk(firstRow) / 32;
    u32 setBits = 0, own = 0;
    u32 count = lesser(TASK_ROWS, tile.rows - firstRow + 31) / 32;
#pragma unroll
    for (u32 word = 0; word < TASK_ROWS / 32; word++) {
      u32 bits = 0;
      for (u32 turn = 0; turn < TURNS_PER_WORD; turn++) {
        u32 row = firstRow + 32 * word + rowAt(turn);
        bits |= warpBallot(row < tile.rows && test(row)) << turn * WARP_SIZE;
      }
      setBits += countBits(bits);
      if (WARP_SIZE == 1 && word < count) to[word] = bits;
      if (word == laneIndex()) own = bits;
    }
    if (WARP_SIZE > 1 && laneIndex() < count) to[laneIndex()] = own; // One store, not one a word.
    return setBits;
  }

  template <class T> INLINE void copy() const {
    T* values = pointerTo<T>(chunk.values) + tile.inChunk(0);
    forEachRow([&](u32 row) { values[row] = *(const T*)slot(row) & 0 - (T)hasValue(row); });
  }

  // `load(row, value)` returns a fault, if there is one.
  template <class Load> INLINE void convert(Load load) const {
    Rule rule = tile.rule(item);
    forEachRow([&](u32 row) {
      Int128 value = {};
      if (hasValue(row)) {
        u32 fault = load(rule, row, value);
        if (!fault) fault = applyRule(rule, value);
        if (fault) tile.report(row, item.column, fault);
      }
      u64 at = (u64)tile.inChunk(row) * rule.columnBytes;
      storeInteger(pointerTo<u8>(chunk.values) + at, rule.columnBytes, value);
    });
  }

  INLINE void convertSlots() const {
    convert([&](const Rule& rule, u32 row, Int128& value) {
      value = loadInteger(slot(row), rule.slotBytes);
      return FAULT_NONE;
    });
  }

  INLINE bool isInRow(Reference reference, u32 row) const {
    u32 size = extents[row].size;
    return reference.offset <= size && reference.length <= size - reference.offset &&
           (reference.offset >= tile.job.fixedBytes || reference.length == 0);
  }

  INLINE void convertWideDecimals() const {
    convert([&](const Rule&, u32 row, Int128& value) {
      Reference reference = Reference::load(tile.job, slot(row));
      if (!isInRow(reference, row)) return FAULT_BAD_REFERENCE;
      if (reference.length == 0 || reference.length > 16) return FAULT_DECIMAL_LENGTH;
      const u8* start = pointerTo<u8>(tile.segment.data) + extents[row].start;
      ByteReader reader(start + reference.offset, reference.length);
      u64 front = reader.peek();
      reader.skip(lesser(reader.left, 8u));
      value = BigEndian{front, reader.peek(), reference.length}.value();
      return FAULT_NONE;
    });
  }

  // Notes where each string is, and leaves its length in the place of its end. Returns their sum.
  INLINE u32 locateText() const {
    const Job& job = tile.job;
    u32* sources = pointerTo<u32>(job.cursors) + item.text * job.rowCount + tile.inTable(0);
    u32* lengths = pointerTo<u32>(chunk.offsets) + tile.inChunk(1);
    u32 bytes = 0;
    forEachRow([&](u32 row) {
      Reference reference = hasValue(row) ? Reference::load(job, slot(row)) : Reference{};
      if (!isInRow(reference, row)) tile.report(row, item.column, FAULT_BAD_REFERENCE);
      sources[row] = extents[row].start + reference.offset;
      lengths[row] = reference.length;
      bytes += reference.length;
    });
    bytes = warpReduce<Sum>(bytes);
    u64 group = tile.segment.firstGroup + tile.inChunk(firstRow) / TASK_ROWS;
    if (laneIndex() == 0) pointerTo<u32>(job.groups)[item.text * job.groupCount + group] = bytes;
    return bytes;
  }

  template <bool HAS_REFERENCES> INLINE void run(u32& valueCount, u32& textBytes) const {
    u32 values = packBits(chunk.validity, [&](u32 row) { return hasValue(row); });
    if (laneIndex() == 0) atomicAddTo(&valueCount, values);
    switch (item.codec) {
    case CODEC_COPY1: return copy<u8>();
    case CODEC_COPY2: return copy<u16>();
    case CODEC_COPY4: return copy<u32>();
    case CODEC_COPY8: return copy<u64>();
    case CODEC_BOOL:
      return (void)packBits(chunk.values, [&](u32 row) { return *slot(row) && hasValue(row); });
    case CODEC_CONVERT: return convertSlots();
    }
    if (!HAS_REFERENCES) return;
    if (item.codec == CODEC_WIDE_DECIMAL) return convertWideDecimals();
    u32 bytes = locateText();
    if (laneIndex() == 0) atomicAddTo(&textBytes, bytes);
  }
};
