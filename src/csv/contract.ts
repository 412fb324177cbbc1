// What the CSV kernels and the host both know. kernels/csv includes it as "contract.h".
import { MiB } from "../base/bytes.js";
import { codesOf, declareConstants, KernelRecord, NONE } from "../device/kernels/record.js";

export const MAX_RECORD_BYTES = 256 * MiB;
export const MAX_COLUMNS = 100_000;
/** The sizes of the structs that only the kernels look into. */
export const SPAN_BYTES = 48;
export const START_BYTES = 16;
export const TEXT_PIECE_BYTES = 8;

/** Every value but a null is of one of these kinds. */
const CLASS_NAMES = [
  "TEXT",
  // Text unless the column's type is given, as 00412 and 04:05:06 are.
  "CODE",
  "BOOL",
  "NUMBER",
  "DATE",
  "DURATION",
  // A number that the options also make something else.
  "BOOL_OR_NUMBER",
  "DATE_OR_NUMBER",
] as const;

export const KIND_NAMES = [
  ...CLASS_NAMES,
  "NEEDS_COMMA",
  "NEEDS_POINT",
  "NULL_WORD",
  // The only kind that depends on the reading: it cannot hold the value.
  "UNFIT",
  // Of numbers. A fraction has a decimal mark or an exponent, or is infinity or NaN.
  "FRACTION",
  "NEGATIVE",
  "ABOVE_INT64",
  "BEYOND_64_BITS",
  "NOT_A_DOUBLE",
  // 1.234 and 1,234, whose mark may be decimal or of thousands, and 192.168.100.200.
  "POINT_OR_GROUP",
  "COMMA_OR_GROUP",
  "ADDRESS",
  // Of dates and durations.
  "TIME",
  "ZONED",
  "UNZONED",
  "MILLIS",
  "MICROS",
  "NANOS",
  "OUTSIDE_NANOS",
  "DAY_FIRST",
  "MONTH_FIRST",
  "EITHER_ORDER",
  "SHORT_YEAR",
] as const;

/** What a value can show. A column's type depends on the union of these bits alone. */
export const KIND = Object.fromEntries(KIND_NAMES.map((name, bit) => [name, 1 << bit])) as Record<
  (typeof KIND_NAMES)[number],
  number
>;
export const CLASS_COUNT = CLASS_NAMES.length;
/** A tally counts the values of the first kinds: the classes, and numbers with a decimal comma. */
const COUNTED_KINDS = CLASS_COUNT + 1;

/** What a column is converted to. WHOLE is an inferred integer, and SCALED any exact number. */
export const TARGET = codesOf([
  "TEXT",
  "BOOL",
  "WHOLE",
  "SCALED",
  "FLOAT32",
  "FLOAT64",
  "DATE",
  "TIMESTAMP",
  "DURATION",
]);

/** How a column is read, as the widths of the bit fields of one word. */
export const READING_BITS = {
  target: 4,
  // The bytes of a value.
  size: 5,
  isSigned: 1,
  // 0 for an integer.
  precision: 6,
  hasDecimalComma: 1,
  isMonthFirst: 1,
  // The spellings of the options may apply to any field.
  isCustom: 1,
  // Digits after the point, of a decimal or of a second. It is signed.
  scale: 12,
} as const;

/** What becomes of spaces: they are text, are dropped after a separator, or are the delimiter. */
export const SPACES = codesOf(["KEPT", "SKIPPED", "DELIMIT"]);
/** Characters that are not in use are NONE. */
export const DIALECT = new KernelRecord("Dialect", [
  "delimiter",
  "quote",
  "escape",
  "comment",
  "spaces",
]);

/** Where a window lies in its text. Unless it is the last, the byte at `end` is readable too. */
export const BOUNDS = new KernelRecord("Bounds", ["begin", "end", "isLast"]);

export const BAD_ROWS = codesOf(["ERROR", "PAD", "SKIP"]);

/** The first byte of a list of spellings is one of these, or the mark of thousands. */
export const THOUSANDS = codesOf(["USUAL", "NONE"]);
/** Each entry of that list is one of these, a length and some bytes. */
export const SPELLING = codesOf([
  "END",
  "NULL",
  "FALSE",
  "TRUE",
  "DATE",
  // A format whose day and month may be the other way round.
  "DATE_EITHER_WAY",
  "DATE_SHORT_YEAR",
]);

export const FAULT = codesOf([
  "NONE",
  "TOO_LONG",
  "TOO_WIDE",
  "UNCLOSED_QUOTE",
  "BROKEN_QUOTE",
  "INVALID_BYTE",
  "RAGGED",
]);

/** What the kernels learn about a window. A record is filled if it has a field that is not blank. */
export const SUMMARY = new KernelRecord("Summary", [
  // From csvCompose.
  "fields",
  "records",
  "lineEnds",
  "hasQuotes",
  "endsInQuotes",
  "hasInvalidByte",
  // From csvIndex.
  "hasTextAfterQuote",
  // From the checks.
  "firstFilled",
  "pastFilled",
  // The first record that is not a row of the full width.
  "firstUneven",
  "invalidByteAt",
  "brokenQuoteAt",
  "raggedAt",
  "tooWideAt",
  // From csvConclude.
  "finishedRecords",
  "stop",
  "linesBeforeStop",
  "fault",
  "faultColumn",
  "faultStart",
  "faultEnd",
]);
export type Summary = ReturnType<typeof SUMMARY.read>;

export const ROW_COUNTS = new KernelRecord("RowCounts", ["rows", "badRows", "firstBadRecord"]);

/** One column's conversion. Fields that end in "At" are byte offsets in the output. */
export const COLUMN_JOB = new KernelRecord("ColumnJob", [
  // NONE if the file lacks it.
  "column",
  "reading",
  "validityAt",
  "valuesAt",
  "charactersAt",
  // Those that are known, to which the kernel adds.
  "kinds",
  "nullCount",
  // Some values are left for csvConvertUnusual.
  "hasUnusual",
  "textBytes",
]);

/** One column's tally: counts of the first kinds, and ~row of the first of each kind. */
export const TALLY_JOB = new KernelRecord("TallyJob", ["column", "reading", "kinds"], [], {
  counts: COUNTED_KINDS,
  firsts: KIND_NAMES.length,
});

const EXCERPT_BYTES = 192;
/** A field to look up, the line ends between the one before and it, and the start of its text. */
export const LANDMARK = new KernelRecord("Landmark", ["row", "column", "lineEnds", "length"], [], {
  text: EXCERPT_BYTES / 4,
});

function declareReading(): string {
  const fields = Object.entries(READING_BITS).map(
    ([name, bits]) => `${name === "scale" ? "i32" : "u32"} ${name} : ${bits};`,
  );
  return `struct Reading { ${fields.join(" ")} };\n`;
}

export function contractHeader(): string {
  const sizes = { SPAN_BYTES, START_BYTES, TEXT_PIECE_BYTES, EXCERPT_BYTES, COUNTED_KINDS };
  const records = [DIALECT, BOUNDS, SUMMARY, ROW_COUNTS, COLUMN_JOB, TALLY_JOB, LANDMARK];
  return [
    '#include "../lanes.h"\n',
    declareConstants("", { MAX_RECORD_BYTES, MAX_COLUMNS, NONE, ...sizes }),
    ...Object.entries({ KIND, TARGET, SPACES, BAD_ROWS, THOUSANDS, SPELLING, FAULT }).map(
      ([prefix, values]) => declareConstants(`${prefix}_`, values),
    ),
    declareReading(),
    ...records.map((record) => record.declaration()),
  ].join("");
}
