// Finds the size of each row of a table with strings, and where each band's strings start in it.
#pragma once
#include "tile.h"

constexpr u32 TOO_LONG = MOST_BATCH_BYTES + 1;

INLINE u32* textBytesOf(const Job& job, u32 textBand, u64 row) {
  return pointerTo<u32>(job.cursors) + textBand * job.rowCount + row;
}

// The bytes that each band's strings take in each row. Users can write to a table's offsets, so
// they are checked here, for the kernel that follows them.
KERNEL(8) rowsMeasureBands(Job job) {
  Tile tile(job);
  if (tile.band.textBand == NONE) return;
  tile.forEachRow([&](u32 row) {
    u64 bytes = 0;
    u32 badColumn = NONE, at = tile.inChunk(row);
#pragma unroll 4
    for (u32 index = 0; index < tile.band.references; index++) {
      Item item = tile.item(index);
      if (item.codec != CODEC_TEXT) continue;
      Chunk chunk = tile.chunk(item.column);
      u32 start = pointerTo<u32>(chunk.offsets)[at], end = pointerTo<u32>(chunk.offsets)[at + 1];
      if (start > end || end > chunk.textBytes) badColumn = lesser(badColumn, item.column);
      bytes += isValid(chunk, at) ? paddedLength(job, end - start) : 0;
    }
    if (badColumn != NONE) tile.report(row, badColumn, FAULT_BAD_OFFSETS), bytes = 0;
    *textBytesOf(job, tile.band.textBand, tile.inTable(row)) = lesser(bytes, (u64)TOO_LONG);
  });
}

// Replaces each band's bytes with those of the bands before it.
KERNEL(8) rowsMeasureRows(Job job, u32 textBands, u32 bytesWithoutText, u32* sizes) {
  forEachByLane(job.rowCount, [&](u64 row) {
    u64 bytes = *textBytesOf(job, 0, row);
    for (u32 band = 1; band < textBands; band++) {
      u32 own = *textBytesOf(job, band, row);
      *textBytesOf(job, band, row) = bytes;
      bytes += own;
    }
    u64 size = (bytesWithoutText + bytes + 7) / 8 * 8;
    if (size > MOST_BATCH_BYTES) report(job.fault, row, NONE, FAULT_ROW_TOO_LONG);
    sizes[row] = size;
  });
}
