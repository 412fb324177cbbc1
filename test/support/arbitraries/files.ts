// Whole random files. Those with options are `{ bytes, options }`.
import * as fc from "fast-check";
import { column, valueOptions } from "./columns.js";
import { dialect, field, filler, PLAIN_DIALECT, rowEnd, separator, titles } from "./dialects.js";
import { between, joined, mostly, onceIn, oneOf, textFrom } from "./parts.js";

const listOf = (items, minLength, maxLength) =>
  fc.array(items, { minLength, maxLength, size: "max" });
const linesOf = (line, most) => listOf(line, 0, most).map((lines) => lines.join(""));
const columnsFor = (options, most = 5) => listOf(column(options), 1, most);
const withoutUnset = (options) =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
const namesOf = (columns, { header }) =>
  columns.map((_, index) => (header ? `c${index}` : `column_${index + 1}`));

function line(values, options) {
  const fields = fc.tuple(...values.map((value) => field(value, options)));
  const isRagged = options.badRows === "pad" || options.badRows === "skip";
  const change = isRagged ? mostly(oneOf(0), oneOf(-1, -1, -2, 1), 6) : oneOf(0);
  const resized = fc
    .tuple(fields, change, separator(options))
    .map(([all, extra, gap]) => [...all, "7"].slice(0, all.length + extra).join(gap));
  return joined(resized, rowEnd(options, values.length));
}

function bytesOf(columns, body, options) {
  const names = separator(options).map((gap) => namesOf(columns, options).join(gap));
  const header = options.header ? joined(names, rowEnd(options, columns.length)) : "";
  const above = mostly(oneOf(""), filler(options, columns.length), 5);
  return fc
    .tuple(joined(oneOf("", "", "\uFEFF"), titles(options), above, header, body), fc.boolean())
    .map(([text, isCut]) => Buffer.from(isCut ? text.replace(/[\r\n]+$/, "") : text));
}

const rowOf = (columns, options) =>
  line(
    columns.map(({ values }) => values),
    options,
  );

/** The bytes of a table with commas and a header. */
export function csvTable(maxRows) {
  return columnsFor({}).chain((columns) =>
    bytesOf(columns, linesOf(rowOf(columns, PLAIN_DIALECT), maxRows), PLAIN_DIALECT),
  );
}

function columnOptions(columns, options) {
  const names = namesOf(columns, options);
  const typeOf = ({ types }) => onceIn(2, mostly(oneOf(...types), oneOf("utf8", "binary"), 6));
  const byName = fc.record(
    Object.fromEntries(names.map((name, index) => [name, typeOf(columns[index])])),
  );
  const forAll = oneOf("utf8", "binary", ...columns[0].types.slice(0, 2));
  const kept = fc
    .tuple(fc.shuffledSubarray([...names.keys()], { minLength: 1 }), fc.boolean())
    .map(([positions, isByName]) =>
      isByName ? positions.map((index) => names[index]) : positions,
    );
  return fc.record({
    types: onceIn(2, mostly(byName.map(withoutUnset), forAll, 6)),
    columns: onceIn(5, kept),
  });
}

/** Without a header, the width under `badRows` is detected, and no rows at all would leave none. */
function rowOptions({ header }, rows) {
  return fc.record({
    maxRows: onceIn(5, between(header ? 0 : 1, rows)),
    badRows: header ? onceIn(3, oneOf("pad", "skip", "skip", "error")) : oneOf(undefined),
  });
}

function fileWith(bodyOf, rows, maxColumns) {
  const merged = (first, second) => second.map((more) => ({ ...first, ...more }));
  return dialect
    .chain((options) => merged(options, valueOptions))
    .chain((options) => merged(options, rowOptions(options, rows)))
    .chain((options) =>
      columnsFor(options, maxColumns).chain((columns) =>
        fc.record({
          bytes: bytesOf(columns, bodyOf(columns, options), options),
          options: merged(options, columnOptions(columns, options)).map(withoutUnset),
        }),
      ),
    );
}

/** A table in any dialect, with any options. */
export function anyFile(maxRows, maxColumns) {
  return fileWith(
    (columns, options) => linesOf(rowOf(columns, options), maxRows),
    maxRows,
    maxColumns,
  );
}

/** A few rows repeated to about the 1,024 that guesses are made from, and then surprises. */
export const longFile = fileWith((columns, options) => {
  const row = rowOf(columns, options);
  const surprise = line(
    columns.map(({ values, rareValues }) => mostly(values, rareValues, 2)),
    options,
  );
  const start = fc
    .tuple(listOf(row, 1, 3), fc.oneof(between(1021, 1026), between(1027, 1500)))
    .map(([rows, length]) =>
      Array.from({ length }, (_, index) => rows[index % rows.length]).join(""),
    );
  return joined(start, linesOf(surprise, 4));
}, 1600);

const damagingByte = oneOf(
  ...Buffer.from('"""\',,;|\t \n\n\r\\#.-:019e'),
  0,
  0x80,
  0xc0,
  0xc3,
  0xe0,
  0xed,
  0xf4,
  0xff,
);

const MUTATIONS = {
  overwrite: (bytes, at, byte) => [bytes.subarray(0, at), Buffer.of(byte), bytes.subarray(at + 1)],
  insert: (bytes, at, byte) => [bytes.subarray(0, at), Buffer.of(byte), bytes.subarray(at)],
  delete: (bytes, at) => [bytes.subarray(0, at), bytes.subarray(at + 1)],
  truncate: (bytes, at) => [bytes.subarray(0, at)],
};

const mutation = fc.tuple(
  mostly(oneOf("overwrite", "insert", "delete"), oneOf("truncate"), 8),
  // With its bias to small numbers, most of the damage would be to the header.
  fc.noBias(fc.nat()),
  damagingByte,
);

function damaged(original, mutations) {
  return mutations.reduce(
    (bytes, [name, at, byte]) =>
      Buffer.concat(MUTATIONS[name](bytes, at % (bytes.length + 1), byte)),
    original,
  );
}

/** The same files with a few bytes changed, which are often no longer valid. */
export function mutated(files) {
  return fc
    .tuple(files, listOf(mutation, 1, 3))
    .map(([{ bytes, options }, mutations]) => ({ bytes: damaged(bytes, mutations), options }));
}

export function damagedTable(maxRows) {
  return mutated(fc.record({ bytes: csvTable(maxRows) })).map(({ bytes }) => bytes);
}

/** Quotes, text and line ends in any order, which drives the state machine hardest. */
export const quoteSoup = textFrom(['"', '"', '""', "a", "\n", "\r", ","], 0, 60).map((text) =>
  Buffer.from(text),
);

/** The same with all that is special in a dialect, below a header, with ragged rows left out. */
export const dialectSoup = dialect.chain((chosen) => {
  const { delimiter, quote = '"', escape: escaper, comment } = chosen;
  const gap = delimiter === "whitespace" ? "\t" : delimiter;
  const units = [
    quote,
    quote,
    escaper,
    escaper,
    comment,
    gap,
    gap,
    " ",
    "a",
    "1",
    "\n",
    "\n",
    "\r",
  ];
  const options = withoutUnset({ ...chosen, header: true, skipRows: 0, badRows: "skip" });
  return textFrom(units.filter(Boolean), 0, 80).map((text) => ({
    bytes: Buffer.from(`a${gap}b\nx${gap}y\n${text}`),
    options,
  }));
});
