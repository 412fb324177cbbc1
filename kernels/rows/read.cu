// Rows to columns, a tile to a block. Nothing in the rows or their offsets is trusted.
#pragma once
#include "read-slots.h"
#include "sizes.h"

INLINE Extent checkedExtent(const Tile& tile, u32 row) {
  const Job& job = tile.job;
  const u32* offsets = pointerTo<u32>(tile.segment.offsets) + tile.inBatch(row);
  u32 start = offsets[0], end = offsets[1], size = end - start, fault = FAULT_NONE;
  bool isFirst = tile.inBatch(row) == 0, isLast = tile.inBatch(row) + 1 == tile.segment.count;
  if (start > end || end > tile.segment.dataBytes || (isFirst && start > 0) || start % 8 != 0)
    fault = FAULT_BAD_OFFSETS;
  else if (!isRowSize(size, job.rowBytes, job.fixedBytes)) fault = FAULT_WRONG_SIZE;
  else if (isLast && end != tile.segment.dataBytes) fault = FAULT_BYTES_LEFT;
  if (!fault) return {start, size};
  tile.report(row, NONE, fault);
  return {};
}

// The band's slots, and the words with its null bits, which may lie `gap` words apart.
template <class ExtentOf> INLINE void stageTile(const Tile& tile, u64* words, ExtentOf extentOf) {
  const Band& band = tile.band;
  const u8* data = pointerTo<u8>(tile.segment.data);
  tile.forEachWord(band.bytes / 8, [&](u32 row, u32 word) {
    Extent extent = extentOf(row);
    const u8* from = data + band.firstByte + 8 * (word + (word >= band.gapAt ? band.gap : 0));
    if (extent.size > 0)
      stageWord(words + word + row * band.stride, (const u64*)(from + extent.start));
  });
  if (band.references == 0) return;
  // Without strings, it is known where wide decimals should be.
  u32 first = tile.job.fixedBytes + 16 * band.firstReference;
  tile.forEachWord(band.references, [&](u32 row, u32 decimal) {
    Extent extent = extentOf(row);
    if (extent.size > 0) prefetch(data + first + 16 * decimal + extent.start);
  });
}

// A row that is out of place is not staged. What the tile then holds in its stead can only give
// faults that come later in the order, and with any fault the columns are thrown away.
template <bool HAS_TEXT> INLINE void readTile(const Job& job) {
  SHARED u64 sharedWords[TILE_WORDS];
  SHARED Extent sharedExtents[HAS_TEXT ? MOST_ROWS_WITH_TEXT : 1];
  u64* words = locateShared(sharedWords);
  Extent* extents = locateShared(sharedExtents);
  // Summed here first, since a grid's atomics on one address take turns.
  SHARED u32 valueCounts[MOST_BAND_ITEMS], textBytes[HAS_TEXT ? MOST_BAND_ITEMS : 1];
  Tile tile(job);

  for (u32 index = laneInBlock(); index < tile.band.items; index += BLOCK_SIZE) {
    valueCounts[index] = 0;
    if (HAS_TEXT) textBytes[index] = 0;
  }
  // Rows of one size are fetched from where they must be, while their offsets are checked.
  u32 rowsInData = HAS_TEXT ? 0 : tile.segment.dataBytes / job.rowBytes;
  auto extentOf = [&](u32 row) {
    if (HAS_TEXT) return extents[row];
    u32 inBatch = tile.inBatch(row);
    return Extent{inBatch * job.rowBytes, inBatch < rowsInData ? job.rowBytes : 0};
  };
  if (HAS_TEXT) {
    tile.forEachRow([&](u32 row) { extents[row] = checkedExtent(tile, row); });
    syncBlock();
  }
  stageTile(tile, words, extentOf);
  if (!HAS_TEXT && tile.isFirstBand) tile.forEachRow([&](u32 row) { checkedExtent(tile, row); });
  finishStaging();
  syncBlock();

  auto prepare = [](const Task& task, const Item& item, const Chunk& chunk) {
    return ReadTask{task, chunk.validity, item.nullBit};
  };
  tile.shareTasks(prepare, [&](const ReadTask& own, u32 lanes) {
#pragma unroll 1
    for (u32 lane = 0; lane < lanes; lane++) {
      SlotReader<HAS_TEXT, decltype(extentOf)> reader = {tile, broadcast(own, lane), words,
                                                         extentOf};
      reader.run(valueCounts, textBytes);
    }
  });
  syncBlock();

  for (u32 index = laneInBlock(); index < tile.band.items; index += BLOCK_SIZE) {
    u32 chunk = tile.segment.firstChunk + tile.item(index).column;
    u32 nulls = tile.rows - valueCounts[index], bytes = HAS_TEXT ? textBytes[index] : 0;
    if (nulls > 0) atomicAddTo(pointerTo<u32>(job.nullCounts) + chunk, nulls);
    if (bytes > 0) atomicAddTo(pointerTo<u32>(job.textBytes) + chunk, bytes);
  }
}

KERNEL(TILES_AT_ONCE) rowsRead(Job job) { readTile<false>(job); }
KERNEL(TILES_AT_ONCE) rowsReadWithText(Job job) { readTile<true>(job); }
