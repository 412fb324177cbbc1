// Fills the columns from a tile's slots. A null's slot is ignored, and its value is zero.
#pragma once
#include "numbers.h"
#include "tile.h"

// Where a row is in its batch. One that is out of place has the size 0.
struct Extent {
  u32 start, size;
};

struct ReadTask : Task {
  u64 validity;
  u32 nullBit;
};

template <bool HAS_TEXT, class ExtentOf> struct SlotReader {
  const Tile& tile;
  ReadTask task;
  const u64* words;
  ExtentOf extentOf;
  bool hasValue[ROWS_PER_LANE];

  INLINE u32 rowOf(u32 turn) const { return task.firstRow + rowAt(turn); }
  INLINE const u8* bytesOf(u32 turn) const {
    return (const u8*)(words + rowOf(turn) * tile.band.stride);
  }
  template <class T> INLINE const T* slot(u32 turn) const {
    return (const T*)(bytesOf(turn) + task.at);
  }

  // The lane's place in a buffer that has an element for each of the chunk's rows.
  template <class T> INLINE T* ownIn(u64 buffer) const {
    return pointerTo<T>(buffer) + tile.inChunk(rowOf(0));
  }

  template <class Body> INLINE void forEachTurn(Body body) const {
#pragma unroll 4
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++)
      if (rowOf(turn) < tile.rows) body(turn);
  }

  INLINE void report(u32 turn, u32 fault) const {
    tile.report(rowOf(turn), tile.item(task.index).column, fault);
  }

  // Writes the task's words of a bitmap, and returns how many bits it set. A bitmap is padded to
  // hold them all.
  template <class Test> INLINE u32 packBits(u64 bitmap, Test test) const {
    struct alignas(16) Words : TaskBits {
    } packed = {};
    u32 setBits = 0;
#pragma unroll
    for (u32 word = 0; word < TASK_ROWS / 32; word++) {
      for (u32 turn = 0; turn < TURNS_PER_WORD; turn++)
        packed.words[word] |= warpBallot(test(word * TURNS_PER_WORD + turn)) << turn * WARP_SIZE;
      setBits += countBits(packed.words[word]);
    }
    if (laneIndex() == 0)
      pointerTo<Words>(bitmap)[tile.inChunk(task.firstRow) / TASK_ROWS] = packed;
    return setBits;
  }

  template <class T> INLINE void copy() const {
    T* values = ownIn<T>(task.values);
    forEachTurn(
        [&](u32 turn) { values[turn * WARP_SIZE] = *slot<T>(turn) & 0 - (T)hasValue[turn]; });
  }

  // From the signed integer of twice the width.
  template <class T> INLINE void narrow() const {
    copy<T>();
    forEachTurn([&](u32 turn) {
      if (slot<T>(turn)[1] != 0 && hasValue[turn]) report(turn, FAULT_OUT_OF_RANGE);
    });
  }

  INLINE void storeConverted(const Rule& rule, u32 turn, Int128 value) const {
    if (u32 fault = applyRule(rule, value)) report(turn, fault);
    u64 at = (u64)tile.inChunk(rowOf(turn)) * rule.columnBytes;
    storeInteger(pointerTo<u8>(task.values) + at, rule.columnBytes, value);
  }

  INLINE void convert() const {
    Rule rule = tile.rule(tile.item(task.index));
    forEachTurn([&](u32 turn) {
      storeConverted(rule, turn,
                     hasValue[turn] ? loadInteger(slot<u8>(turn), rule.slotBytes) : Int128{});
    });
  }

  // Its offset counts from the start of the batch. A null has none, and neither has a faulty one.
  INLINE Reference checkedReference(u32 turn) const {
    if (!hasValue[turn]) return {};
    Reference reference = Reference::load(tile.job, slot<u8>(turn));
    Extent extent = extentOf(rowOf(turn));
    if (reference.offset <= extent.size && reference.length <= extent.size - reference.offset &&
        (reference.offset >= tile.job.fixedBytes || reference.length == 0))
      return {extent.start + reference.offset, reference.length};
    report(turn, FAULT_BAD_REFERENCE);
    return {};
  }

  // All of a lane's loads start before it waits for one.
  INLINE void convertWideDecimals() const {
    BigEndian decimals[ROWS_PER_LANE] = {};
    const u8* data = pointerTo<u8>(tile.segment.data);
    forEachTurn([&](u32 turn) {
      Reference reference = checkedReference(turn);
      if (hasValue[turn] && reference.length - 1 >= 16) report(turn, FAULT_DECIMAL_LENGTH);
      if (reference.offset % 8 != 0) report(turn, FAULT_DECIMAL_PLACE);
      const u64* bytes = (const u64*)(data + reference.offset / 8 * 8);
      u32 length = reference.length;
      decimals[turn] = {length > 0 ? bytes[0] : 0, length > 8 ? bytes[1] : 0, length};
    });
    Rule rule = tile.rule(tile.item(task.index));
    forEachTurn([&](u32 turn) { storeConverted(rule, turn, decimals[turn].value()); });
  }

  // Notes where each string is, and leaves its length in the place of its end. Returns their sum.
  INLINE u32 locateText() const {
    const Job& job = tile.job;
    Item item = tile.item(task.index);
    u32* positions =
        pointerTo<u32>(job.positions) + item.reference * job.rowCount + tile.inTable(rowOf(0));
    u32* lengths = ownIn<u32>(tile.chunk(item.column).offsets) + 1;
    u32 bytes = 0;
    forEachTurn([&](u32 turn) {
      Reference reference = checkedReference(turn);
      positions[turn * WARP_SIZE] = reference.offset;
      lengths[turn * WARP_SIZE] = reference.length;
      bytes += reference.length;
    });
    bytes = warpReduce<Sum>(bytes);
    u64 group = tile.segment.firstGroup + tile.inChunk(task.firstRow) / TASK_ROWS;
    if (laneIndex() == 0)
      pointerTo<u32>(job.groups)[item.reference * job.groupCount + group] = bytes;
    return bytes;
  }

  INLINE void run(u32* valueCounts, u32* textBytes) {
    u32 mask = 1 << task.nullBit % 8, flipped = tile.job.isUnsafeRow ? 0xff : 0;
    u32 values = packBits(task.validity, [&](u32 turn) {
      bool isSet = (bytesOf(turn)[task.nullBit / 8] ^ flipped) & mask;
      return hasValue[turn] = isSet & (rowOf(turn) < tile.rows);
    });
    if (laneIndex() == 0) atomicAddTo(valueCounts + task.index, values);
    switch (task.codec) {
    case CODEC_COPY1: return copy<u8>();
    case CODEC_COPY2: return copy<u16>();
    case CODEC_COPY4: return copy<u32>();
    case CODEC_COPY8: return copy<u64>();
    case CODEC_NARROW1: return narrow<u8>();
    case CODEC_NARROW2: return narrow<u16>();
    case CODEC_NARROW4: return narrow<u32>();
    case CODEC_BOOL:
      return (void)packBits(task.values,
                            [&](u32 turn) { return hasValue[turn] && *slot<u8>(turn); });
    case CODEC_CONVERT: return convert();
    case CODEC_WIDE_DECIMAL: return convertWideDecimals();
    }
    if (!HAS_TEXT) return;
    u32 bytes = locateText();
    if (laneIndex() == 0) atomicAddTo(textBytes + task.index, bytes);
  }
};
