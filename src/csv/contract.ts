// What the CSV kernels and the host both know. kernels/csv includes it as "contract.h".
import { MiB } from "../base/bytes.js";
import { declareConstants, KernelRecord, NONE } from "../device/kernels/record.js";

export const MAX_RECORD_BYTES = 256 * MiB;
export const MAX_COLUMNS = 100_000;
/** The sizes of the structs that only the kernels look into. */
export const SPAN_BYTES = 52;
export const TEXT_PIECE_BYTES = 8;

/** The kinds of value that a column has held. */
export const KIND = {
  BOOL: 1 << 0,
  DATE: 1 << 1,
  TEXT: 1 << 2,
  /** Spelled with a point or an exponent, or as infinity or NaN. */
  FRACTION: 1 << 3,
  WHOLE: 1 << 4,
  // These qualify WHOLE.
  NEGATIVE: 1 << 5,
  ABOVE_INT64: 1 << 6,
  BEYOND_64_BITS: 1 << 7,
  NOT_A_DOUBLE: 1 << 8,
} as const;

/** What a column is converted to. NONE only finds its kinds. */
export const TARGET = { NONE: 0, BOOL: 1, INTEGER: 2, FLOAT: 3, DATE: 4, TEXT: 5 } as const;

export const FAULT = {
  NONE: 0,
  TOO_LONG: 1,
  UNCLOSED_QUOTE: 2,
  BROKEN_QUOTE: 3,
  INVALID_BYTE: 4,
  RAGGED: 5,
} as const;

/** What the kernels learn about a window. A record is filled unless it is a blank line. */
export const SUMMARY = new KernelRecord("Summary", [
  // From csvCompose.
  "fields",
  "records",
  "lineEnds",
  "hasQuotes",
  "endsInQuotes",
  "invalidByteAt",
  // From csvIndex.
  "hasTextAfterQuote",
  // From the checks.
  "filled",
  "firstFilled",
  "pastFilled",
  "brokenQuoteAt",
  "raggedAt",
  "tooLongAt",
  // From csvConclude.
  "firstWidth",
  "stop",
  "linesBeforeStop",
  "fault",
  "faultColumn",
  "faultStart",
  "faultEnd",
]);
export type Summary = ReturnType<typeof SUMMARY.read>;

/** One column's conversion. Fields that end in "At" are byte offsets in the output. */
export const COLUMN_JOB = new KernelRecord("ColumnJob", [
  "column",
  "target",
  "validityAt",
  "valuesAt",
  "knownKinds",
  // Whether a text column could still turn out to have a type.
  "findsKinds",
  "charactersAt",
  // Results.
  "newKinds",
  "nullCount",
  "textBytes",
]);

export function contractHeader(): string {
  return [
    '#include "../lanes.h"\n',
    declareConstants("", { MAX_RECORD_BYTES, SPAN_BYTES, TEXT_PIECE_BYTES, NONE }),
    declareConstants("KIND_", KIND),
    declareConstants("TARGET_", TARGET),
    declareConstants("FAULT_", FAULT),
    SUMMARY.declaration(),
    COLUMN_JOB.declaration(),
  ].join("");
}
