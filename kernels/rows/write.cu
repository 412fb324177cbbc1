// Columns to rows of one size, a tile to a block.
#pragma once
#include "bytes.h"
#include "write-slots.h"

INLINE void clearWords(u64* words, u32 count) {
  struct alignas(16) Pair {
    u64 first, second;
  };
#pragma unroll 4
  for (u32 pair = laneInBlock(); 2 * pair < count; pair += BLOCK_SIZE) ((Pair*)words)[pair] = {};
}

// Stores a band that has the same bytes of each row.
template <class StartOf>
INLINE void storeEvenTile(const Tile& tile, const u64* words, StartOf startOf) {
  u32 first = tile.band.firstByte, past = first + tile.band.bytes, stride = tile.band.stride;
  u32 firstWhole = (first + 7) / 8;
  const u64* origin = words - first / 8;
  u8* data = pointerTo<u8>(tile.segment.data);
  tile.forEachWord(greater(past / 8, firstWhole) - firstWhole, [&](u32 row, u32 word) {
    *(u64*)(data + 8 * (firstWhole + word) + startOf(row)) =
        origin[firstWhole + word + row * stride];
  });
  if ((first | past) % 8 == 0) return;
  tile.forEachRow([&](u32 row) {
    storeEdges((u64*)(data + startOf(row)), origin + row * stride, first, past);
  });
}

KERNEL(TILES_AT_ONCE) rowsWrite(Job job) {
  alignas(16) SHARED u64 sharedWords[TILE_WORDS];
  u64* words = locateShared(sharedWords);
  Tile tile(job);
  auto startOf = [&](u32 row) { return tile.inBatch(row) * job.rowBytes; };
  if (tile.isFirstBand) {
    u32* offsets = pointerTo<u32>(tile.segment.offsets);
    auto writeOffset = [&](u32 row) { offsets[tile.inBatch(row)] = startOf(row); };
    tile.forEachRow(writeOffset);
    if (laneInBlock() == 0 && tile.first + tile.rows == tile.segment.count) writeOffset(tile.rows);
  }
  clearWords(words, tile.rows * tile.band.stride);
  syncBlock();
  writeSlots<false>(tile, [&](u32 row) {
    return (u8*)(words - tile.band.firstByte / 8 + row * tile.band.stride);
  });
  finishStaging();
  syncBlock();
  storeEvenTile(tile, words, startOf);
}
