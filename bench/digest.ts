// A table as each column's type and an order-sensitive checksum of its values. The same digest is
// computed from colfeed's table and, by the tests' reference reader, from the file.
import { createReadStream } from "node:fs";
import type { Data } from "apache-arrow";
import type { Table } from "#colfeed/index.js";
import { bare, isBlank, isWhole, PARSERS, recordAt, textOf } from "../test/support/reference.js";

export interface Digest {
  readonly rows: number;
  readonly columns: readonly { readonly type: string; readonly checksum: number }[];
}

const NULL_WORD = 0x9e3779b9;
const mix = (checksum: number, word: number): number =>
  (Math.imul(checksum ^ word, 0x01000193) + 1) | 0;

function mixChunk(start: number, data: Data, type: string): number {
  const { values, valueOffsets, nullBitmap, nullCount, length } = data;
  const bit = (bits: Uint8Array, row: number): number =>
    ((bits[row >> 3] as number) >> (row & 7)) & 1;
  const words = new Int32Array(values.buffer, values.byteOffset, values.byteLength >> 2);
  let checksum = start;
  for (let row = 0; row < length; row++) {
    if (nullCount > 0 && !bit(nullBitmap, row)) checksum = mix(checksum, NULL_WORD);
    else if (type === "bool") checksum = mix(checksum, bit(values, row));
    else if (type === "date32") checksum = mix(checksum, words[row] as number);
    else if (type === "utf8")
      checksum = mixBytes(checksum, values, valueOffsets[row], valueOffsets[row + 1]);
    else checksum = mix(mix(checksum, words[2 * row] as number), words[2 * row + 1] as number);
  }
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

const TYPES = [...Object.keys(PARSERS), "utf8"];
const scratch = new DataView(new ArrayBuffer(8));

/** Tries the types in turn. A pass in which it had to move on must be repeated. */
class ColumnDigest {
  type = TYPES[0] as string;
  checksum = 0;
  hasMovedOn = false;
  hasFittingValue = false;

  add(field: string): void {
    if (this.type === "utf8") {
      const text = textOf(field);
      this.checksum = mix(this.checksum, text?.length ?? NULL_WORD);
      for (let at = 0; at < (text?.length ?? 0); at++) {
        this.checksum = mix(this.checksum, (text as string).charCodeAt(at));
      }
      return;
    }
    const text = bare(field);
    const value = text === null ? null : PARSERS[this.type]?.(text);
    if (value === undefined) {
      this.moveTo(TYPES[TYPES.indexOf(this.type) + 1] as string);
      this.add(field);
      return;
    }
    this.hasFittingValue ||= text !== null && !(this.type === "float64" && isWhole(text));
    if (value === null || this.type === "bool" || this.type === "date32") {
      this.checksum = mix(this.checksum, Number(value ?? NULL_WORD));
      return;
    }
    if (typeof value === "bigint") scratch.setBigInt64(0, value);
    else scratch.setFloat64(0, Number(value));
    this.checksum = mix(mix(this.checksum, scratch.getInt32(4)), scratch.getInt32(0));
  }

  moveTo(type: string): void {
    this.type = type;
    this.hasMovedOn = true;
    this.hasFittingValue = false;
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
    for (let record = recordAt(text, at); record.end < text.length; record = recordAt(text, at)) {
      visit(record.fields);
      at = record.end;
    }
    text = text.slice(at);
  }
  if (text && bytes === Infinity) visit(recordAt(text, 0).fields);
}

export async function digestFile(path: string): Promise<Digest> {
  let columns: ColumnDigest[] | undefined;
  let rows = 0;
  const pass = async (bytes: number): Promise<void> => {
    for (const column of columns ?? []) Object.assign(column, { checksum: 0, hasMovedOn: false });
    let blanks = 0;
    rows = -1;
    await forEachRecord(path, bytes, (fields) => {
      if (isBlank(fields)) {
        if (rows > 0 && columns?.length === 1) blanks++;
        return;
      }
      columns ??= fields.map(() => new ColumnDigest());
      for (; blanks > 0; blanks--, rows++) columns[0]?.add("");
      if (rows++ < 0) return;
      for (let i = 0; i < fields.length; i++) columns[i]?.add(fields[i] as string);
    });
  };

  await pass(2 ** 20); // Settles most types cheaply.
  do {
    await pass(Infinity);
    for (const column of columns ?? []) {
      if (column.type !== "utf8" && !column.hasFittingValue) column.moveTo("utf8");
    }
  } while (columns?.some((column) => column.hasMovedOn));
  return { rows, columns: (columns ?? []).map(({ type, checksum }) => ({ type, checksum })) };
}

export const DIGEST_FILE = { module: import.meta.url, run: digestFile };
