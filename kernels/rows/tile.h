// A tile is some rows of one band of columns. A block holds it in shared memory, in the rows' own
// byte order, and each of its warps takes one item of TASK_ROWS rows at a time, a lane to a row.
#pragma once
#include "../column.h"
#include "../parts.h"
#include "contract.h"

constexpr u32 ROWS_PER_LANE = TASK_ROWS / WARP_SIZE;
// How many turns a warp's lanes take to cover the bits of a word.
constexpr u32 TURNS_PER_WORD = 32 / WARP_SIZE;

// The row of a task that a lane has in this turn.
INLINE u32 rowAt(u32 turn) { return turn * WARP_SIZE + laneIndex(); }

// Some rows that a warp shares. Lanes past the last one repeat it, so that no load is skipped.
struct WarpRows {
  u32 first, past;

  INLINE bool isRow(u32 turn) const { return first + rowAt(turn) < past; }
  INLINE u32 rowOf(u32 turn) const { return lesser(first + rowAt(turn), past - 1); }
};

// Keeps the fault of the earliest row and column. A fault of the whole row has the column NONE.
INLINE void report(u64 faultAddress, u64 row, u32 column, u32 fault) {
  u64 key = (row << COLUMN_BITS | (u32)(column + 1)) << FAULT_BITS | fault;
  atomicMinTo(pointerTo<u64>(faultAddress), key);
}

// A warp's share of one item.
struct Task {
  u64 values; // The chunk's.
  u32 at;
  u32 codec : 8, index : 8, firstRow : 16; // One register. `index` is the item's, in its band.
};

// One bit for each of a task's rows.
struct TaskBits {
  u32 words[TASK_ROWS / 32];

  INLINE bool operator[](u32 turn) const {
    return words[turn / TURNS_PER_WORD] & 1u << rowAt(turn % TURNS_PER_WORD);
  }

  // Calls `body(turn)` where the lane's bit is set. A lone lane would mispredict a test of each.
  template <class Body> INLINE void forEachSet(Body body) const {
#pragma unroll
    for (u32 word = 0; word < TASK_ROWS / 32; word++) {
      if (WARP_SIZE > 1 && (*this)[word]) body(word);
      for (u32 left = WARP_SIZE > 1 ? 0 : words[word]; left; left &= left - 1)
        body(32 * word + trailingZeros(left));
    }
  }
};

// The segment with this tile or group, given the first of each.
INLINE const Segment& segmentWith(const Job& job, u32 index, u32 Segment::* first) {
  const Segment* segments = pointerTo<Segment>(job.segments);
  return segments[lastAtMost(job.segmentCount, index, [&](u32 at) { return segments[at].*first; })];
}

struct Tile {
  const Job& job;
  Segment segment;
  Band band;
  u32 first, rows; // Of the segment's rows.
  bool isFirstBand;

  // Tiles of the same rows are neighbours in the grid, so they meet in the cache.
  INLINE Tile(const Job& job) : job(job) {
    u32 rowTile = blockIndex() / job.bandCount, bandIndex = blockIndex() % job.bandCount;
    segment = segmentWith(job, rowTile, &Segment::firstTile);
    band = pointerTo<Band>(job.bands)[bandIndex];
    first = (rowTile - segment.firstTile) * job.tileRows;
    rows = lesser(job.tileRows, segment.count - first);
    isFirstBand = bandIndex == 0;
  }

  INLINE Item item(u32 index) const { return pointerTo<Item>(job.items)[band.firstItem + index]; }
  INLINE Rule rule(const Item& item) const { return pointerTo<Rule>(job.rules)[item.rule]; }
  INLINE const Chunk& chunk(u32 column) const {
    return pointerTo<Chunk>(job.chunks)[segment.firstChunk + column];
  }

  // One of the tile's rows, as the columns' chunks, the batch of rows and the whole table count it.
  INLINE u32 inChunk(u32 row) const { return segment.chunkRow + first + row; }
  INLINE u32 inBatch(u32 row) const { return segment.batchRow + first + row; }
  INLINE u64 inTable(u32 row) const { return segment.tableRow + first + row; }

  INLINE void report(u32 row, u32 column, u32 fault) const {
    ::report(job.fault, inTable(row), column, fault);
  }

  // Each lane makes one of its warp's tasks with `prepare(task, item, chunk)`, so that a warp waits
  // for memory once and not for each task. Then the warp calls `body(own, lanesWithOne)`.
  template <class Prepare, class Body> INLINE void shareTasks(Prepare prepare, Body body) const {
    u32 groups = (rows + TASK_ROWS - 1) / TASK_ROWS, count = band.items * groups;
    for (u32 first = warpInBlock(); first < count; first += BLOCK_SIZE) {
      u32 own = first + laneIndex() * WARPS_PER_BLOCK, index = own / groups;
      decltype(prepare(Task{}, Item{}, Chunk{})) prepared = {};
      if (own < count) {
        Item item = this->item(index);
        const Chunk& chunk = this->chunk(item.column);
        u32 firstRow = own % groups * TASK_ROWS;
        prepared = prepare(Task{chunk.values, item.at, item.codec, index, firstRow}, item, chunk);
      }
      body(prepared, lesser((count - first + WARPS_PER_BLOCK - 1) / WARPS_PER_BLOCK, WARP_SIZE));
    }
  }

  template <class Body> INLINE void forEachRow(Body body) const {
    for (u32 row = laneInBlock(); row < rows; row += BLOCK_SIZE) body(row);
  }

  // Calls `body(row, word)` so that neighbouring lanes have neighbouring words.
  template <class Body> INLINE void forEachWord(u32 words, Body body) const {
    if (words == 0) return;
    if (BLOCK_SIZE == 1) {
      for (u32 row = 0; row < rows; row++)
        for (u32 word = 0; word < words; word++) body(row, word);
      return;
    }
    // A lane keeps its word, which makes each step two additions. Four rows are whole sectors.
    u32 lanesPerRow = words > 24 && words < 32 ? 32 : words, step = BLOCK_SIZE / lanesPerRow;
    if (step > 8) step -= step % 4;
    u32 firstRow = laneInBlock() / lanesPerRow, word = laneInBlock() % lanesPerRow;
    if (firstRow >= step || word >= words) return;
#pragma unroll 4
    for (u32 row = firstRow; row < rows; row += step) body(row, word);
  }
};

INLINE bool isValid(const Chunk& chunk, u32 row) {
  return !chunk.validity || getBit(pointerTo<u8>(chunk.validity), row);
}

// Where a row keeps a value that does not fit its slot.
struct Reference {
  u32 offset, length;

  // A JCUDF slot is aligned to only four bytes.
  static INLINE Reference load(const Job& job, const u8* slot) {
    u32 low = ((const u32*)slot)[0], high = ((const u32*)slot)[1];
    return job.isUnsafeRow ? Reference{high, low} : Reference{low, high};
  }
  INLINE void store(const Job& job, u8* slot) const {
    ((u32*)slot)[0] = job.isUnsafeRow ? length : offset;
    ((u32*)slot)[1] = job.isUnsafeRow ? offset : length;
  }
};

// The bytes that a string takes in its row.
INLINE u32 paddedLength(const Job& job, u32 length) {
  return job.isUnsafeRow ? (length + 7) / 8 * 8 : length;
}

// In writing, where a row's strings and wide decimals start. The first one's place is known.
INLINE u32* positionsOf(const Job& job, u32 reference) {
  return pointerTo<u32>(job.positions) + (reference - 1) * job.rowCount;
}
INLINE u32 positionOf(const Job& job, u32 reference, u64 row) {
  return reference > 0 ? positionsOf(job, reference)[row] : job.fixedBytes;
}
