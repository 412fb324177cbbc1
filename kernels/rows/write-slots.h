// Fills a tile's slots and null bits from the columns. The tile starts as zeros.
#pragma once
#include "numbers.h"
#include "tile.h"

// A task's bits of a chunk's bitmap, which without one are all set. Past the last row they are not.
INLINE TaskBits loadBits(const Tile& tile, u64 bitmap, u32 firstRow) {
  constexpr u32 WORDS = TASK_ROWS / 32;
  u32 first = tile.inChunk(firstRow), skipped = first % 32, rows = tile.rows - firstRow;
  u32 loaded[WORDS + 1];
#pragma unroll
  for (u32 word = 0; word <= WORDS; word++)
    loaded[word] = bitmap && 32 * word < skipped + lesser(rows, TASK_ROWS)
                       ? pointerTo<u32>(bitmap)[first / 32 + word]
                       : ~0u;
  TaskBits bits;
#pragma unroll
  for (u32 word = 0; word < WORDS; word++) {
    u32 mask = rows >= 32 * word + 32 ? ~0u : rows > 32 * word ? (1u << rows % 32) - 1 : 0;
    bits.words[word] = ((u64)loaded[word + 1] << 32 | loaded[word]) >> skipped & mask;
  }
  return bits;
}

struct WriteTask : Task {
  TaskBits isValid;
};

INLINE bool isWhole(u32 codec) { return codec == CODEC_COPY4 || codec == CODEC_COPY8; }
INLINE bool isNarrow(u32 codec) { return codec <= CODEC_BOOL && !isWhole(codec); }
INLINE u32 bitsLog(const Task& task) { return task.codec == CODEC_BOOL ? 0 : 3 + task.codec; }

// In what follows, `originOf(row)` is where the row's first byte would be in the tile.

// Values of 4 or 8 bytes go straight to their slots, and nothing waits for them.
template <class T, class OriginOf>
INLINE void stageValues(const Tile& tile, const WriteTask& task, OriginOf originOf) {
  const T* own = pointerTo<T>(task.values) + tile.inChunk(task.firstRow + rowAt(0));
  task.isValid.forEachSet([&](u32 turn) {
    stageWord((T*)(originOf(task.firstRow + rowAt(turn)) + task.at), own + turn * WARP_SIZE);
  });
}

// Values of 1, 8 or 16 bits. The same loads serve every width, and no row's are skipped, so that
// those of several tasks overlap.
struct NarrowValues {
  u32 words[ROWS_PER_LANE];

  // The task's `values` become the address of its first bit. Its `index`, which nothing else needs
  // here, becomes that of its last word: at most 64.
  static INLINE void prepare(const Tile& tile, Task& task) {
    task.values = 8 * task.values + ((u64)tile.inChunk(task.firstRow) << bitsLog(task));
    task.index = bitOf(task, lesser(tile.rows - task.firstRow, TASK_ROWS) - 1) / 32;
  }
  static INLINE u32 bitOf(const Task& task, u32 row) {
    return (u32)task.values % 32 + (row << bitsLog(task));
  }
  // Among the first 32 rows. They fill whole words, so each later 32 are laid out alike.
  static INLINE u32 ownBit(const Task& task, u32 turn) {
    return bitOf(task, rowAt(turn % TURNS_PER_WORD));
  }

  INLINE void load(const Task& task) {
    const u32* first = pointerTo<u32>(task.values / 32 * 4);
#pragma unroll 4
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++) {
      u32 word = ownBit(task, turn) / 32 + (turn / TURNS_PER_WORD << bitsLog(task));
      words[turn] = first[lesser(word, (u32)task.index)];
    }
  }

  template <class OriginOf> INLINE void store(const WriteTask& task, OriginOf originOf) {
    u32 mask = task.codec == CODEC_BOOL ? 1 : ~0u;
#pragma unroll 4
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++)
      words[turn] = words[turn] >> ownBit(task, turn) % 32 & mask;
    auto storeAs = [&](auto type) {
      task.isValid.forEachSet([&](u32 turn) {
        *(decltype(type)*)(originOf(task.firstRow + rowAt(turn)) + task.at) = words[turn];
      });
    };
    if (task.codec == CODEC_COPY2) storeAs(u16{});
    else storeAs(u8{});
  }
};

// Any other item.
template <bool HAS_TEXT, class OriginOf> struct SlotWriter {
  const Tile& tile;
  WriteTask task;
  OriginOf originOf;

  INLINE u32 rowOf(u32 turn) const { return task.firstRow + rowAt(turn); }
  INLINE u8* slot(u32 turn) const { return originOf(rowOf(turn)) + task.at; }
  INLINE u32 firstInChunk() const { return tile.inChunk(rowOf(0)); }

  template <class Body> INLINE void forEachTurn(Body body) const {
#pragma unroll 4
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++)
      if (rowOf(turn) < tile.rows) body(turn);
  }

  // Calls `body(turn, value)`, after all of the lane's loads have started. A null's value is zero.
  template <class T, class Body> INLINE void forEachValue(Body body) const {
    const T* own = pointerTo<T>(task.values) + firstInChunk();
    T values[ROWS_PER_LANE] = {};
#pragma unroll 4
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++)
      if (task.isValid[turn]) values[turn] = own[turn * WARP_SIZE];
    forEachTurn([&](u32 turn) { body(turn, widened(values[turn])); });
  }

  template <class T> INLINE void convert(const Item& item, const Rule& rule) const {
    forEachValue<T>([&](u32 turn, Int128 value) {
      if (u32 fault = applyRule(rule, value)) tile.report(rowOf(turn), item.column, fault);
      storeInteger(slot(turn), rule.slotBytes, value);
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
    forEachValue<T>([&](u32 turn, Int128 value) {
      u32 row = rowOf(turn);
      BigEndian bytes = task.isValid[turn] ? BigEndian::of(value) : BigEndian{};
      if (!HAS_TEXT && task.codec == CODEC_DECIMAL_BYTES) return bytes.store((u64*)slot(turn));
      // Any uint64 fits.
      if (u32 fault = sizeof(T) > 8 ? applyRule(tile.rule(item), value) : FAULT_NONE)
        tile.report(row, item.column, fault);
      u32 offset = HAS_TEXT ? positionOf(tile.job, item.reference, tile.inTable(row))
                            : tile.job.fixedBytes + sizeof(u64[2]) * item.reference;
      Reference{offset, bytes.length}.store(tile.job, slot(turn));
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
    const u32* offsets = pointerTo<u32>(tile.chunk(item.column).offsets) + tile.inChunk(0);
    Reference references[ROWS_PER_LANE];
#pragma unroll 4
    for (u32 turn = 0; turn < ROWS_PER_LANE; turn++) {
      u32 row = WarpRows{task.firstRow, tile.rows}.rowOf(turn);
      references[turn] = {positionOf(job, item.reference, tile.inTable(row)),
                          offsets[row + 1] - offsets[row]};
    }
    forEachTurn([&](u32 turn) {
      Reference reference = references[turn];
      if (!task.isValid[turn]) reference = {job.isUnsafeRow ? 0 : reference.offset, 0};
      reference.store(job, slot(turn));
    });
  }

  // Each lane loads one column's bits, and is left with 32 columns' for each of its rows.
  INLINE void writeNulls() const {
    u32 firstColumn = tile.item(task.index).column;
    u32 columns = lesser(tile.job.columnCount - firstColumn, 32u);
    TaskBits ofColumns[TURNS_PER_WORD];
    for (u32 turn = 0; turn < TURNS_PER_WORD; turn++) {
      u32 column = firstColumn + lesser(rowAt(turn), columns - 1);
      ofColumns[turn] = loadBits(tile, tile.chunk(column).validity, task.firstRow);
    }
    u32 flipped = tile.job.isUnsafeRow ? ~0u : 0, used = ~0u >> (32 - columns);
#pragma unroll
    for (u32 word = 0; word < TASK_ROWS / 32; word++) {
      u32 bits[TURNS_PER_WORD];
      for (u32 turn = 0; turn < TURNS_PER_WORD; turn++) bits[turn] = ofColumns[turn].words[word];
      transposeBits(bits);
      for (u32 inWord = 0; inWord < TURNS_PER_WORD; inWord++) {
        u32 turn = word * TURNS_PER_WORD + inWord, own = (bits[inWord] ^ flipped) & used;
        if (rowOf(turn) >= tile.rows) continue;
        u8* bytes = slot(turn);
#pragma unroll
        for (u32 byte = 0; byte < 4; byte++)
          if (8 * byte < columns) bytes[byte] = own >> 8 * byte;
      }
    }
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
    case CODEC_CONVERT: return convert();
    case CODEC_NULLS: return writeNulls();
    case CODEC_WIDE_DECIMAL:
    case CODEC_DECIMAL_BYTES: return writeWideDecimal();
    }
    if (HAS_TEXT) writeTextSlot();
  }
};

// The slots are there after finishStaging.
template <bool HAS_TEXT, class OriginOf>
INLINE void writeSlots(const Tile& tile, OriginOf originOf) {
  auto prepare = [&](Task task, const Item&, const Chunk& chunk) {
    if (isNarrow(task.codec)) NarrowValues::prepare(tile, task);
    return WriteTask{task, loadBits(tile, chunk.validity, task.firstRow)};
  };
  tile.shareTasks(prepare, [&](const WriteTask& own, u32 lanes) {
    forEachLanesJob(isWhole(own.codec), own, [&](const WriteTask& task) {
      if (task.codec == CODEC_COPY4) stageValues<u32>(tile, task, originOf);
      else stageValues<u64>(tile, task, originOf);
    });
    forEachLanesJob(own.codec > CODEC_BOOL, own, [&](const WriteTask& task) {
      SlotWriter<HAS_TEXT, OriginOf>{tile, task, originOf}.run();
    });
    constexpr u32 AT_ONCE = WARP_SIZE > 1 ? 3 : 1;
#pragma unroll 1
    for (u32 left = warpBallot(laneIndex() < lanes && isNarrow(own.codec)); left;) {
      NarrowValues values[AT_ONCE];
      u32 toLoad = left;
#pragma unroll
      for (NarrowValues& each : values) {
        each.load(broadcast<Task>(own, trailingZeros(toLoad)));
        if (toLoad & (toLoad - 1)) toLoad &= toLoad - 1; // Spare turns repeat the last.
      }
#pragma unroll
      for (NarrowValues& each : values) {
        if (left) each.store(broadcast(own, trailingZeros(left)), originOf);
        left &= left - 1;
      }
    }
  });
}
