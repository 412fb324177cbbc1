// Rows to columns, a tile to a block. Nothing in the rows or their offsets is trusted.
#pragma once
#include "read-slots.h"

INLINE Extent checkedExtent(const Tile& tile, u32 row) {
  const Job& job = tile.job;
  const u32* offsets = pointerTo<u32>(tile.segment.offsets) + tile.inBatch(row);
  u32 start = offsets[0], end = offsets[1], size = end - start, fault = FAULT_NONE;
  bool isFirst = tile.inBatch(row) == 0, isLast = tile.inBatch(row) + 1 == tile.segment.count;
  if (start > end || end > tile.segment.dataBytes || (isFirst && start > 0) || start % 8 != 0)
    fault = FAULT_BAD_OFFSETS;
  else if (job.rowBytes ? size != job.rowBytes : size % 8 != 0 || size < job.fixedBytes)
    fault = FAULT_WRONG_SIZE;
  else if (isLast && end != tile.segment.dataBytes) fault = FAULT_BYTES_LEFT;
  if (!fault) return {start, size};
  tile.report(row, NONE, fault);
  return {};
}

// The band's slots, and the words with its null bits, which may lie `gap` words apart.
template <class ExtentOf> INLINE void stageTile(const Tile& tile, u64* words, ExtentOf extentOf) {
  const Band& band = tile.band;
  const u8* data = pointerTo<u8>(tile.segment.data) + band.firstByte;
  tile.forEachWord(band.bytes / 8, [&](u32 row, u32 word) {
    Extent extent = extentOf(row);
    const u64* from =
        (const u64*)(data + extent.start) + word + (word >= band.gapAt ? band.gap : 0);
    if (extent.size > 0) stageWord(words + row * band.stride + word, from);
  });
}

// A row that is out of place is not staged. What the tile then holds in its stead can only give
// faults that come later in the order, and with any fault the columns are thrown away.
template <bool HAS_REFERENCES> INLINE void readTile(const Job& job) {
  SHARED u64 words[TILE_WORDS];
  SHARED Extent extents[HAS_REFERENCES ? MOST_ROWS_WITH_REFERENCES : 1];
  // Summed here first, since a grid's atomics on one address take turns.
  SHARED u32 valueCounts[MOST_BAND_ITEMS], textBytes[HAS_REFERENCES ? MOST_BAND_ITEMS : 1];
  Tile tile(job);

  for (u32 index = laneInBlock(); index < tile.band.items; index += BLOCK_SIZE) {
    valueCounts[index] = 0;
    if (HAS_REFERENCES) textBytes[index] = 0;
  }
  if (HAS_REFERENCES) {
    tile.forEachRow([&](u32 row) { extents[row] = checkedExtent(tile, row); });
    syncBlock();
    stageTile(tile, words, [&](u32 row) { return extents[row]; });
  } else {
    // The rows are fetched from where they must be, while their offsets are checked.
    u32 rowsInData = tile.segment.dataBytes / job.rowBytes;
    stageTile(tile, words, [&](u32 row) {
      return Extent{tile.inBatch(row) * job.rowBytes, tile.inBatch(row) < rowsInData};
    });
    if (tile.isFirstBand) tile.forEachRow([&](u32 row) { checkedExtent(tile, row); });
  }
  finishStaging();
  syncBlock();

  tile.forEachTask(0, [&](u32 index, u32 firstRow) {
    Item item = tile.item(index);
    SlotReader reader = {tile, item, tile.chunk(item.column), firstRow, words, extents};
    reader.run<HAS_REFERENCES>(valueCounts[index], textBytes[HAS_REFERENCES ? index : 0]);
  });
  syncBlock();

  for (u32 index = laneInBlock(); index < tile.band.items; index += BLOCK_SIZE) {
    u32 chunk = tile.segment.firstChunk + tile.item(index).column;
    u32 nulls = tile.rows - valueCounts[index], bytes = HAS_REFERENCES ? textBytes[index] : 0;
    if (nulls > 0) atomicAddTo(pointerTo<u32>(job.nullCounts) + chunk, nulls);
    if (bytes > 0) atomicAddTo(pointerTo<u32>(job.textBytes) + chunk, bytes);
  }
}

KERNEL(TILES_AT_ONCE) rowsRead(Job job) { readTile<false>(job); }
KERNEL(TILES_AT_ONCE) rowsReadWithReferences(Job job) { readTile<true>(job); }
