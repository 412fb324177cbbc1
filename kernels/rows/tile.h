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

// Keeps the fault of the earliest row and column. A fault of the whole row has the column NONE.
RARE void report(u64 faultAddress, u64 row, u32 column, u32 fault) {
  u64 key = (row << COLUMN_BITS | (u32)(column + 1)) << FAULT_BITS | fault;
  atomicMinTo(pointerTo<u64>(faultAddress), key);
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
    const Segment* segments = pointerTo<Segment>(job.segments);
    auto firstTileOf = [&](u32 index) { return segments[index].firstTile; };
    segment = segments[lastAtMost(job.segmentCount, rowTile, firstTileOf)];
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

  // Calls `body(index, firstRow)` with whole warps, for the band's items from `firstIndex` on.
  template <class Body> INLINE void forEachTask(u32 firstIndex, Body body) const {
    u32 groups = (rows + TASK_ROWS - 1) / TASK_ROWS;
    for (u32 task = firstIndex * groups + warpInBlock(); task < band.items * groups;
         task += WARPS_PER_BLOCK)
      body(task / groups, task % groups * TASK_ROWS);
  }

  template <class Body> INLINE void forEachRow(Body body) const {
    for (u32 row = laneInBlock(); row < rows; row += BLOCK_SIZE) body(row);
  }

  // Calls `body(row, word)` so that neighbouring lanes have neighbouring words.
  template <class Body> INLINE void forEachWord(u32 words, Body body) const {
    if (words == 0) return;
    u32 row = laneInBlock() / words, word = laneInBlock() % words;
    u32 rowStep = BLOCK_SIZE / words, wordStep = BLOCK_SIZE % words;
#pragma unroll 4
    for (u32 cell = laneInBlock(); cell < rows * words; cell += BLOCK_SIZE) {
      body(row, word);
      row += rowStep, word += wordStep;
      if (word >= words) row++, word -= words;
    }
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
