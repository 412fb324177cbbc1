// A table as each column's type and an order-sensitive checksum of its values. The same digest is
// computed from colfeed's table and, by the tests' reference reader, from the file, which must have
// commas and a header.
import { createReadStream } from "node:fs";
import type { Data } from "apache-arrow";
import type { Table } from "#colfeed/index.js";
import { cellOf, isTextType, readingsOf, typedTexts } from "../test/support/reference/columns.js";
import { couldGetType } from "../test/support/reference/inferred.js";
import type { Reading, ReferenceOptions } from "../test/support/reference/options.js";
import { dialectOf, isEmpty, recordAt, textOf } from "../test/support/reference/records.js";

export interface Digest {
  readonly rows: number;
  readonly columns: readonly { readonly type: string; readonly checksum: number }[];
}

const NULL_WORD = 0x9e3779b9;
const mix = (checksum: number, word: number): number =>
  (Math.imul(checksum ^ word, 0x01000193) + 1) | 0;

/** The 32-bit words of a value. A narrower one counts as a word. */
function wordsIn(type: string): number {
  if (type.startsWith("decimal128")) return 4;
  return /^(u?int64|float64|decimal64|timestamp|duration)/.test(type) ? 2 : 1;
}

function mixChunk(start: number, data: Data, type: string): number {
  const { values, valueOffsets, nullBitmap, nullCount, length } = data;
  const bit = (bits: Uint8Array, row: number): number =>
    ((bits[row >> 3] as number) >> (row & 7)) & 1;
  const isText = isTextType(type);
  const width = wordsIn(type);
  const words =
    values.BYTES_PER_ELEMENT < 4
      ? values
      : new Int32Array(values.buffer, values.byteOffset, values.byteLength >> 2);
  let checksum = start;
  for (let row = 0; row < length; row++) {
    if (nullCount > 0 && !bit(nullBitmap, row)) checksum = mix(checksum, NULL_WORD);
    else if (type === "bool") checksum = mix(checksum, bit(values, row));
    else if (isText)
      checksum = mixBytes(checksum, values, valueOffsets[row], valueOffsets[row + 1]);
    else checksum = mixWords(checksum, words, width * row, width);
  }
  return checksum;
}

function mixWords(start: number, words: Int32Array, first: number, count: number): number {
  let checksum = start;
  for (let at = first; at < first + count; at++) checksum = mix(checksum, words[at] as number);
  return checksum;
}

function mixBytes(start: number, bytes: Uint8Array, first: number, past: number): number {
  let checksum = mix(start, past - first);
  for (let at = first; at < past; at++) checksum = mix(checksum, bytes[at] as number);
  return checksum;
}

export async function digestTable(table: Table): Promise<Digest> {
  const { batches } = await table.toArrow();
  const columns = table.schema.map(({ type }, index) => ({
    type,
    checksum: batches.reduce(
      (sum, batch) => mixChunk(sum, batch.data.children[index] as Data, type),
      0,
    ),
  }));
  return { rows: table.numRows, columns };
}

const SAMPLE_ROWS = 1024;
const DIALECT = dialectOf({});
const scratch = new DataView(new ArrayBuffer(16));
const scratchWords = new Int32Array(scratch.buffer);

function mixText(start: number, latin1: string): number {
  let checksum = mix(start, latin1.length);
  for (let at = 0; at < latin1.length; at++) checksum = mix(checksum, latin1.charCodeAt(at));
  return checksum;
}

/**
 * One pass over a column. A whole file is too much for the reference to try every reading on, so it
 * chooses from a sample. A value that might change its choice joins the sample, for another pass.
 */
class ColumnDigest {
  checksum = 0;
  private readonly isText: boolean;
  private readonly isOpen: boolean;
  private readonly width: number;
  private readonly sampleLimit: number;

  constructor(
    readonly reading: Reading,
    private readonly sample: Set<string>,
    private readonly options: ReferenceOptions,
  ) {
    this.isText = isTextType(reading.type);
    this.isOpen =
      this.isText && !options.types && couldGetType(typedTexts([...sample], options), options);
    this.width = wordsIn(reading.type);
    this.sampleLimit = 2 * sample.size + 100;
  }

  add(field: string): void {
    if (this.isText) {
      if (this.isOpen) this.keep(field);
      this.checksum = field
        ? mixText(this.checksum, textOf(field, DIALECT))
        : mix(this.checksum, NULL_WORD);
      return;
    }
    const value = cellOf(field, this.reading, DIALECT, this.options);
    if (value === undefined) this.keep(field);
    else if (value === null) this.checksum = mix(this.checksum, NULL_WORD);
    else this.addValue(value as number | bigint | boolean);
  }

  private addValue(value: number | bigint | boolean): void {
    if (typeof value === "bigint") {
      scratch.setBigInt64(0, value, true);
      if (this.width === 4) scratch.setBigInt64(8, value >> 64n, true);
    } else if (this.width === 2) scratch.setFloat64(0, Number(value), true);
    else if (this.reading.type === "float32") scratch.setFloat32(0, Number(value), true);
    else scratch.setInt32(0, Number(value), true);
    this.checksum = mixWords(this.checksum, scratchWords, 0, this.width);
  }

  private keep(field: string): void {
    if (this.options.types) throw new Error(`${field} does not fit ${this.reading.type}`);
    if (this.sample.size < this.sampleLimit) this.sample.add(field);
  }
}

/** Calls `visit` with the records of the file's first `bytes` bytes. */
async function forEachRecord(
  path: string,
  bytes: number,
  visit: (fields: string[]) => void,
): Promise<void> {
  let text: string | undefined;
  for await (const piece of createReadStream(path, { encoding: "latin1", end: bytes })) {
    text = text === undefined ? (piece as string).replace(/^\xef\xbb\xbf/, "") : text + piece;
    let at = 0;
    for (
      let record = recordAt(text, at, DIALECT);
      record.end < text.length;
      record = recordAt(text, at, DIALECT)
    ) {
      visit(record.fields);
      at = record.end;
    }
    text = text.slice(at);
  }
  if (text && bytes === Infinity) visit(recordAt(text, 0, DIALECT).fields);
}

/** The same for the rows, which it counts. Empty ones are rows only inside the data. */
async function forEachRow(
  path: string,
  bytes: number,
  visit: (fields: string[]) => void,
): Promise<{ rows: number; width: number }> {
  let width: number | undefined;
  let rows = 0;
  let empties: string[][] = [];
  await forEachRecord(path, bytes, (fields) => {
    if (isEmpty(fields)) {
      if (rows > 0 && fields.length === width) empties.push(width === 1 ? [""] : fields);
    } else if (width === undefined) {
      width = fields.length;
    } else {
      for (const empty of empties) visit(empty);
      visit(fields);
      rows += empties.length + 1;
      empties = [];
    }
  });
  return { rows, width: width ?? 0 };
}

/** `type` is given to every column. */
export async function digestFile({ path, type }: { path: string; type?: string }): Promise<Digest> {
  const options = { types: type };
  const firstRows: string[][] = [];
  const { width } = await forEachRow(path, 2 ** 20, (fields) => firstRows.push(fields));
  const samples = Array.from(
    { length: width },
    (_, position) =>
      new Set(firstRows.slice(0, SAMPLE_ROWS).map((fields) => fields[position] ?? "")),
  );
  const sampled = (): number => samples.reduce((sum, { size }) => sum + size, 0);
  for (;;) {
    const before = sampled();
    const sources = samples.map((sample) => ({ name: "", fields: [...sample], isKept: true }));
    const columns = readingsOf(sources, options).map(
      (reading, position) => new ColumnDigest(reading, samples[position] as Set<string>, options),
    );
    const { rows } = await forEachRow(path, Infinity, (fields) => {
      for (let i = 0; i < fields.length; i++) columns[i]?.add(fields[i] as string);
    });
    if (sampled() === before) {
      return {
        rows,
        columns: columns.map(({ reading, checksum }) => ({ type: reading.type, checksum })),
      };
    }
  }
}

export const DIGEST_FILE = { module: import.meta.url, run: digestFile };
