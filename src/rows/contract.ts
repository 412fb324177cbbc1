// What the row kernels and the host share.
import { shippedModule } from "../device/kernels/module.js";
import { codesOf, declareConstants, KernelRecord, NONE } from "../device/kernels/record.js";

/** What 32-bit offsets can reach. */
export const MOST_BATCH_BYTES = 2 ** 31 - 1;

/** The rows of one column that a warp takes at a time. A tile has a multiple of them. */
export const TASK_ROWS = 128;
/** The same for rowsMeasureWide. */
export const WIDE_TASK_ROWS = 32;
/** Shared memory for a tile, in 8-byte words. */
export const TILE_WORDS = 4864;
/** How many tiles a multiprocessor holds. */
const TILES_AT_ONCE = 4;
export const MOST_ROWS_WITH_TEXT = 512;
export const MOST_BAND_ITEMS = 256;

/** A longer string is copied by warps, through a list with entries of this size. */
export const LONG_TEXT_BYTES = 4096;
export const LONG_COPY_BYTES = 24;

/** In Spark's stream, each row follows its size. */
export const PREFIX_BYTES = 4;
export const FRAMING_PIECE_BYTES = 4096;
/** One warp follows the rows that start in this much of a stream. */
export const STRETCH_BYTES = 65536;

/** What an item is, and how it differs from its column. A copy has 2 ** code bytes. */
export const CODEC = codesOf([
  "COPY1",
  "COPY2",
  "COPY4",
  "COPY8",
  /** An unsigned integer, read from a slot of twice its width. */
  "NARROW1",
  "NARROW2",
  "NARROW4",
  "BOOL",
  "CONVERT",
  "TEXT",
  "WIDE_DECIMAL",
  /** What the slot of a wide decimal refers to. */
  "DECIMAL_BYTES",
  /** The null bits of up to 32 columns. */
  "NULLS",
]);

export const FAULT = codesOf([
  "NONE",
  "BAD_OFFSETS",
  "WRONG_SIZE",
  "BYTES_LEFT",
  "ROW_TOO_LONG",
  "BAD_REFERENCE",
  "DECIMAL_LENGTH",
  "DECIMAL_PLACE",
  "OUT_OF_RANGE",
  "INEXACT",
]);
/** A fault is one 64-bit key: the row, then the column plus one, then its code. */
export const COLUMN_BITS = 24;
export const FAULT_BITS = 4;

/**
 * A value is divided by 1000 `divisions` times, its magnitude is compared with the four words of
 * `most`, and it is multiplied.
 */
export const RULE = new KernelRecord("Rule", [
  "columnBytes",
  "slotBytes",
  "isSigned",
  "divisions",
  "multiplier",
  "most0",
  "most1",
  "most2",
  "most3",
]);

/**
 * In writing, `at` counts from the row's start, and `reference` numbers the strings and wide decimals.
 * In reading, `at` and `nullBit` count from the tile's row, and `reference` numbers the strings.
 */
export const ITEM = new KernelRecord("Item", [
  "codec",
  "column",
  "at",
  "nullBit",
  "rule",
  "reference",
]);

/** A range of a row's bytes, and the items in it. */
export const BAND = new KernelRecord("Band", [
  "firstItem",
  "items",
  "firstByte",
  "bytes",
  /** From one of a tile's rows to the next, in words. It is odd, so that rows differ in bank. */
  "stride",
  /** In reading: the row's words from `gapAt` on lie `gap` words further. */
  "gapAt",
  "gap",
  /** In writing: the strings and wide decimals that follow its items. In reading: what to prefetch. */
  "firstReference",
  "references",
]);

/** One batch of one column. */
export const CHUNK = new KernelRecord("Chunk", ["textBytes"], ["values", "validity", "offsets"]);

/** Rows that lie in one record batch and in one batch of rows. */
export const SEGMENT = new KernelRecord(
  "Segment",
  ["count", "chunkRow", "batchRow", "firstChunk", "firstTile", "firstGroup", "dataBytes"],
  ["tableRow", "data", "offsets"],
);

/** Why a trail ends within its stretch. */
export const STOP = codesOf(["NONE", "NO_SIZE", "WRONG_SIZE", "CUT_SHORT", "NO_ROOM"]);
/** Neighbouring rows of a stream, from `start` in their stretch. `size` is the last one read. */
export const TRAIL = new KernelRecord("Trail", ["start", "rows", "bytes", "stop", "size"]);
/** A row of a batch, and where it starts there. */
export const TRAIL_MARK = new KernelRecord("TrailMark", ["row", "offset"]);

export const JOB = new KernelRecord(
  "Job",
  /** `rowBytes` is 0 if rows differ in size. */
  [
    "isUnsafeRow",
    "columnCount",
    "fixedBytes",
    "rowBytes",
    "tileRows",
    "bandCount",
    "segmentCount",
    "referenceCount",
  ],
  [
    "rowCount",
    "bands",
    "items",
    "rules",
    /** In writing: an item for each string and wide decimal. */
    "references",
    "chunks",
    "segments",
    "fault",
    "longCopies",
    "longCopyCount",
    /** For each row: in writing, where each reference leads; in reading, where each string is. */
    "positions",
    /** In reading: the bytes of each string column's groups of TASK_ROWS rows. */
    "groups",
    "groupCount",
    /** In reading: for each chunk. */
    "nullCounts",
    "textBytes",
  ],
);

export const ROWS_MODULE = shippedModule(
  "rows",
  [
    "rowsMeasure",
    "rowsMeasureWide",
    "rowsSumParts",
    "rowsPlaceParts",
    "rowsWrite",
    "rowsWriteWithText",
    "rowsRead",
    "rowsReadWithText",
    "rowsReadText",
    "rowsCopyLong",
    "rowsReframe",
    "rowsFindTrails",
    "rowsPlaceTrails",
  ],
  () => ({
    "contract.h": [
      '#include "../lanes.h"\n',
      declareConstants("", { NONE, MOST_BATCH_BYTES, COLUMN_BITS, FAULT_BITS }),
      declareConstants("", {
        TASK_ROWS,
        WIDE_TASK_ROWS,
        TILE_WORDS,
        TILES_AT_ONCE,
      }),
      declareConstants("", { MOST_ROWS_WITH_TEXT, MOST_BAND_ITEMS }),
      declareConstants("", { LONG_TEXT_BYTES, LONG_COPY_BYTES }),
      declareConstants("", { PREFIX_BYTES, FRAMING_PIECE_BYTES, STRETCH_BYTES }),
      declareConstants("STOP_", STOP),
      declareConstants("CODEC_", CODEC),
      declareConstants("FAULT_", FAULT),
      ...[RULE, ITEM, BAND, CHUNK, SEGMENT, JOB, TRAIL, TRAIL_MARK].map((record) =>
        record.declaration(),
      ),
    ].join(""),
  }),
);

export type RowsKernel = (typeof ROWS_MODULE.kernels)[number];
