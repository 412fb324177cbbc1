// Columns to rows, a tile to a block.
#pragma once
#include "bytes.h"
#include "measure.cu"
#include "write-slots.h"

// One lane appends its row's strings and wide decimals of one band, and fills their slots.
struct ReferenceWriter {
  const Tile& tile;
  u32 row;
  bool isRow; // Lanes past the last row only keep the warp whole.
  u8* start;
  WordWriter writer;

  INLINE u32 cursor() const { return writer.next() - start; }

  INLINE Reference writeText(const Chunk& chunk) {
    const Job& job = tile.job;
    u32 at = tile.inChunk(row);
    u32 first = pointerTo<u32>(chunk.offsets)[at], past = pointerTo<u32>(chunk.offsets)[at + 1];
    bool hasValue = isValid(chunk, at) && isRow;
    Reference reference = {hasValue || !job.isUnsafeRow ? cursor() : 0,
                           hasValue ? past - first : 0};
    const u8* text = pointerTo<u8>(chunk.values) + first;
    bool isLong = reference.length > LONG_TEXT_BYTES;
    listLongCopy(job, writer.next(), text, isLong ? reference.length : 0);
    if (isLong) {
      writer.finish();
      writer = WordWriter(writer.next() + reference.length);
    } else {
      writer.appendText(text, reference.length);
    }
    if (job.isUnsafeRow && isRow) writer.padToWord();
    return reference;
  }

  INLINE Reference writeWideDecimal(const Item& item, const Chunk& chunk) {
    Rule rule = tile.rule(item);
    u32 at = tile.inChunk(row);
    Int128 value = rule.isSigned ? pointerTo<Int128>(chunk.values)[at]
                                 : Int128{pointerTo<u64>(chunk.values)[at], 0};
    BigEndian bytes = {};
    if (isValid(chunk, at)) {
      if (u32 fault = applyRule(rule, value)) tile.report(row, item.column, fault);
      bytes = BigEndian::of(value);
    }
    Reference reference = {cursor(), bytes.length};
    if (isRow) writer.append(bytes.front, 8), writer.append(bytes.back, 8);
    return reference;
  }

  INLINE void run(u8* slots) {
    for (u32 index = 0; index < tile.band.references; index++) {
      Item item = tile.item(index);
      Chunk chunk = tile.chunk(item.column);
      Reference reference =
          item.codec == CODEC_TEXT ? writeText(chunk) : writeWideDecimal(item, chunk);
      if (isRow) reference.store(tile.job, slots + item.at);
    }
    if (tile.band.endsRow && isRow) writer.padToWord();
    writer.finish();
  }
};

template <class StartOf>
INLINE void writeReferences(const Tile& tile, u64* words, StartOf startOf) {
  const Band& band = tile.band;
  if (band.references == 0) return;
  for (u32 first = warpInBlock() * WARP_SIZE; first < tile.rows; first += BLOCK_SIZE) {
    u32 row = lesser(first + laneIndex(), tile.rows - 1), cursor = band.cursor;
    if (band.textBand != NONE && band.textBand > 0)
      cursor += *textBytesOf(tile.job, band.textBand, tile.inTable(row));
    u8* start = startOf(row);
    ReferenceWriter{tile, row, first + laneIndex() < tile.rows, start, start + cursor}.run(
        (u8*)(words + row * band.stride));
  }
}

// A band's first and last word may be shared with its neighbours.
template <class StartOf>
INLINE void storeTile(const Tile& tile, const u64* words, StartOf startOf) {
  const Band& band = tile.band;
  u32 first = band.firstByte % 8, past = first + band.bytes;
  u32 firstWhole = first > 0, pastWhole = past / 8;
  auto wordsOf = [&](u32 row) { return (u64*)startOf(row) + band.firstByte / 8; };
  tile.forEachWord(greater(pastWhole, firstWhole) - firstWhole, [&](u32 row, u32 word) {
    wordsOf(row)[firstWhole + word] = words[row * band.stride + firstWhole + word];
  });
  if (first == 0 && past % 8 == 0) return;
  tile.forEachRow([&](u32 row) {
    const u64* own = words + row * band.stride;
    if (first > 0) storeBytes(wordsOf(row), own[0], first, lesser(past, 8u));
    if (past % 8 > 0 && pastWhole >= firstWhole)
      storeBytes(wordsOf(row) + pastWhole, own[pastWhole], 0, past % 8);
  });
}

INLINE void writeEvenOffsets(const Tile& tile) {
  u32* offsets = pointerTo<u32>(tile.segment.offsets);
  auto write = [&](u32 row) { offsets[tile.inBatch(row)] = tile.inBatch(row) * tile.job.rowBytes; };
  tile.forEachRow(write);
  if (laneInBlock() == 0 && tile.first + tile.rows == tile.segment.count) write(tile.rows);
}

template <bool HAS_REFERENCES> INLINE void writeTile(const Job& job) {
  SHARED u64 words[TILE_WORDS];
  SHARED u32 starts[HAS_REFERENCES ? MOST_ROWS_WITH_REFERENCES : 1];
  Tile tile(job);
  auto evenStartOf = [&](u32 row) { return tile.inBatch(row) * job.rowBytes; };
  auto startOf = [&](u32 row) {
    return pointerTo<u8>(tile.segment.data) + (HAS_REFERENCES ? starts[row] : evenStartOf(row));
  };

  if (HAS_REFERENCES) {
    const u32* offsets = pointerTo<u32>(tile.segment.offsets);
    tile.forEachRow([&](u32 row) {
      starts[row] = job.rowBytes ? evenStartOf(row) : offsets[tile.inBatch(row)];
    });
  }
  if (job.rowBytes && tile.isFirstBand) writeEvenOffsets(tile);
  for (u32 word = laneInBlock(); word < tile.rows * tile.band.stride; word += BLOCK_SIZE)
    words[word] = 0;
  syncBlock();
  tile.forEachTask(tile.band.references, [&](u32 index, u32 firstRow) {
    Item item = tile.item(index);
    SlotWriter{tile, item, firstRow, (u8*)words + item.at}.run();
  });
  if (HAS_REFERENCES) writeReferences(tile, words, startOf);
  syncBlock();
  storeTile(tile, words, startOf);
}

KERNEL(TILES_AT_ONCE) rowsWrite(Job job) { writeTile<false>(job); }
KERNEL(TILES_AT_ONCE) rowsWriteWithReferences(Job job) { writeTile<true>(job); }
