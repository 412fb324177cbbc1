// Columns to rows with strings. A band has slots, or a run of strings and wide decimals, or in a
// narrow table both. Its piece of each row is put in the tile after the piece of the row before.
#pragma once
#include "staging.h"
#include "write.cu"

struct Piece {
  u32 start;       // The row's, in its batch.
  i32 origin;      // The word of the tile at which the row would start.
  u32 first, past; // The row's bytes that are in the tile.
};

// A row with more words of strings leaves them to whole warps, and the tile to other rows.
constexpr u32 MOST_STAGED_WORDS = 128;

// Every row has room for its slots. Its strings stay out of the tile if they are long, or if the
// rows before it have filled the tile. Returns how many words are used.
INLINE u32 placePieces(const Tile& tile, Piece* pieces) {
  const Band& band = tile.band;
  const u32* offsets = pointerTo<u32>(tile.segment.offsets) + tile.inBatch(0);
  u32 pastReference = band.firstReference + band.references,
      pastSlots = band.firstByte + band.bytes;
  u32 room = TILE_WORDS - tile.rows * band.stride;
  RunningScan<Sum> textWords;
  for (u32 round = 0; round < tile.rows; round += BLOCK_SIZE) {
    u32 row = round + laneInBlock(), own = 0, before = 0, pastText = 0;
    Piece piece = {row < tile.rows ? offsets[row] : 0, 0, band.firstByte, pastSlots};
    if (row < tile.rows && band.references > 0) {
      if (band.items == 0)
        piece.first = piece.past = positionOf(tile.job, band.firstReference, tile.inTable(row));
      pastText = pastReference < tile.job.referenceCount
                     ? positionOf(tile.job, pastReference, tile.inTable(row))
                     : offsets[row + 1] - piece.start;
      own = (pastText + 7) / 8 - piece.first / 8 - band.stride;
    }
    if (band.references > 0) {
      before = textWords.before(own <= MOST_STAGED_WORDS ? own : 0);
      if (own <= MOST_STAGED_WORDS && before + own <= room) piece.past = pastText;
    }
    piece.origin = row * band.stride + lesser(before, room) - piece.first / 8;
    if (row < tile.rows) pieces[row] = piece;
  }
  return tile.rows * band.stride + textWords.total;
}

// The rows of one column of strings that a warp takes at a time.
constexpr u32 MOST_REFERENCE_ROWS = 64, FEWEST_REFERENCE_ROWS = 16;

// Writes one column's strings or wide decimals, for some of a tile's rows.
struct ReferenceWriter : WarpRows {
  static constexpr u32 TURNS = MOST_REFERENCE_ROWS / WARP_SIZE;
  const Tile& tile;
  u64* words;
  const Piece* pieces;
  u32 reference;

  INLINE u32 positionAt(u32 turn) const {
    return positionOf(tile.job, reference, tile.inTable(rowOf(turn)));
  }
  INLINE u8* inBatch(const Piece& piece, u32 position) const {
    return pointerTo<u8>(tile.segment.data) + piece.start + position;
  }

  INLINE void writeText(u32 turn, u32 position, Text text) const {
    const Job& job = tile.job;
    Piece piece = pieces[rowOf(turn)];
    u32 end = position + text.length;
    bool isPadded = (job.isUnsafeRow || reference + 1 == job.referenceCount) && end % 8 > 0;
    bool isStaged = !isRow(turn) || end + isPadded <= piece.past;
    stageTexts((u32*)words, {text.bytes, 8 * piece.origin + position, isStaged ? text.length : 0});
    if (!warpBallot(!isStaged)) return;
    copyEachText(job, inBatch(piece, position), text.bytes, isStaged ? 0 : text.length);
    if (!isStaged && isPadded) storeBytes((u64*)inBatch(piece, end / 8 * 8), 0, end % 8, 8);
  }

  // Each turn's loads start before the warp waits for any.
  INLINE void writeTexts(const Chunk& chunk) const {
    Text texts[TURNS];
    u32 positions[TURNS];
#pragma unroll 4
    for (u32 turn = 0; turn < TURNS; turn++) {
      u32 row = tile.inChunk(rowOf(turn));
      const u32* offsets = pointerTo<u32>(chunk.offsets) + row;
      u32 start = offsets[0], end = offsets[1];
      positions[turn] = positionAt(turn);
      bool hasText = isValid(chunk, row) & isRow(turn);
      texts[turn] = {pointerTo<u8>(chunk.values) + start, hasText ? end - start : 0};
    }
#pragma unroll 4
    for (u32 turn = 1; turn < TURNS; turn++)
      if (WARP_SIZE > 1 && texts[turn].length > 0) prefetch(texts[turn].bytes);
#pragma unroll 4
    for (u32 turn = 0; turn < TURNS; turn++)
      if (first + turn * WARP_SIZE < past) writeText(turn, positions[turn], texts[turn]);
  }

  // The band with its slot checks the value.
  INLINE void writeWideDecimals(const Item& item, const Chunk& chunk) const {
    bool isUint64 = tile.rule(item).columnBytes == 8;
    for (u32 turn = 0; turn < TURNS && isRow(turn); turn++) {
      u32 at = tile.inChunk(rowOf(turn)), position = positionAt(turn);
      Int128 value = isUint64 ? widened(pointerTo<u64>(chunk.values)[at])
                              : pointerTo<Int128>(chunk.values)[at];
      BigEndian bytes = isValid(chunk, at) ? BigEndian::of(value) : BigEndian{};
      Piece piece = pieces[rowOf(turn)];
      if (position < piece.past) bytes.store(words + piece.origin + position / 8);
      else bytes.store((u64*)inBatch(piece, position));
    }
  }

  INLINE void run() const {
    Item item = pointerTo<Item>(tile.job.references)[reference];
    Chunk chunk = tile.chunk(item.column);
    if (item.codec == CODEC_TEXT) writeTexts(chunk);
    else writeWideDecimals(item, chunk);
  }
};

INLINE void writeReferences(const Tile& tile, u64* words, const Piece* pieces) {
  // If a tile has few strings, they may be long, so each warp gets some.
  u32 rows = MOST_REFERENCE_ROWS, strings = tile.band.references * tile.rows;
  while (rows > FEWEST_REFERENCE_ROWS && strings < rows * WARPS_PER_BLOCK) rows /= 2;
  u32 groups = (tile.rows + rows - 1) / rows;
  for (u32 task = warpInBlock(); task < tile.band.references * groups; task += WARPS_PER_BLOCK) {
    u32 reference = tile.band.firstReference + task / groups, first = task % groups * rows;
    ReferenceWriter{{first, lesser(first + rows, tile.rows)}, tile, words, pieces, reference}.run();
  }
}

INLINE void storePieces(const Tile& tile, const u64* words, const Piece* pieces, u32 usedWords) {
  u8* data = pointerTo<u8>(tile.segment.data);
  u32 end = pointerTo<u32>(tile.segment.offsets)[tile.inBatch(tile.rows)];
  bool hasWholeRows =
      tile.job.bandCount == 1 && usedWords <= TILE_WORDS && 8 * usedWords == end - pieces[0].start;
  if (hasWholeRows) {
    u64* to = (u64*)(data + pieces[0].start);
#pragma unroll 4
    for (u32 word = laneInBlock(); word < usedWords; word += BLOCK_SIZE) to[word] = words[word];
    return;
  }
  for (u32 row = warpInBlock(); row < tile.rows; row += WARPS_PER_BLOCK) {
    Piece piece = pieces[row];
#pragma unroll 1
    for (u32 word = (piece.first + 7) / 8 + laneIndex(); word < piece.past / 8; word += WARP_SIZE)
      ((u64*)(data + piece.start))[word] = words[piece.origin + (i32)word];
  }
  tile.forEachRow([&](u32 row) {
    Piece piece = pieces[row];
    if (piece.first < piece.past)
      storeEdges((u64*)(data + piece.start), words + piece.origin, piece.first, piece.past);
  });
}

KERNEL(TILES_AT_ONCE) rowsWriteWithText(Job job) {
  alignas(16) SHARED u64 sharedWords[TILE_WORDS];
  alignas(16) SHARED Piece sharedPieces[MOST_ROWS_WITH_TEXT];
  u64* words = locateShared(sharedWords);
  Piece* pieces = locateShared(sharedPieces);
  Tile tile(job);
  u32 usedWords = placePieces(tile, pieces);
  clearWords(words, lesser(usedWords, TILE_WORDS));
  syncBlock();
  writeSlots<true>(tile, [&](u32 row) { return (u8*)(words + pieces[row].origin); });
  finishStaging();
  // A string can start in the word that has the last slot and null bits.
  if (tile.band.items > 0 && tile.band.references > 0) syncBlock();
  writeReferences(tile, words, pieces);
  syncBlock();
  if (tile.band.references > 0) storePieces(tile, words, pieces, usedWords);
  else storeEvenTile(tile, words, [&](u32 row) { return pieces[row].start; });
}
