// Moves the cells of row-reference.ts to and from a device.
import { expect } from "vitest";
import { fromRows, tableFromBuffers, toRows } from "#colfeed/index.js";
import { shareChunk, spansOf } from "#colfeed/table/chunks.js";
import { Table } from "#colfeed/table/table.js";
import {
  isText,
  isUnsigned,
  littleEndian,
  packed,
  referenceBatches,
  referenceRows,
  widthOf,
} from "./row-reference.js";

export const FORMATS = ["jcudf", "unsaferow"];

export const schemaOf = (types) => types.map((type, column) => ({ name: `c${column}`, type }));

export function offsetsOf(parts) {
  const offsets = new Int32Array(parts.length + 1);
  parts.forEach((part, index) => {
    offsets[index + 1] = offsets[index] + part.length;
  });
  return offsets;
}

export const batchOf = (rows) => ({ offsets: offsetsOf(rows), data: Buffer.concat(rows) });

// Nulls hold rubbish, as Arrow allows.
function arraysOf(type, cells) {
  const validity = packed(cells.map((cell) => cell !== null));
  if (type === "bool") return { validity, values: packed(cells.map((cell) => cell ?? 1)) };
  const parts = cells.map((cell) =>
    isText(type)
      ? (cell ?? Buffer.of(0xff, 0xfe))
      : littleEndian(cell ?? 0x7f << 24, widthOf(type)),
  );
  return {
    validity,
    values: Buffer.concat(parts),
    ...(isText(type) && { offsets: offsetsOf(parts) }),
  };
}

// The buffers are only 8-aligned.
async function tableOfOneBatch(device, types, rows) {
  const columns = types.map((type, column) =>
    arraysOf(
      type,
      rows.map((cells) => cells[column]),
    ),
  );
  const arrays = columns.flatMap(Object.values);
  const room = ({ byteLength }) => 16 * Math.ceil(byteLength / 16);
  const bytes = arrays.map((array) =>
    Buffer.concat([new Uint8Array(array.buffer, array.byteOffset, array.byteLength)], room(array)),
  );
  using scope = new DisposableStack();
  const all = scope.use(await device.upload(Buffer.concat([Buffer.alloc(8), ...bytes])));
  let at = 8;
  const onDevice = ([key, array]) => {
    at += room(array);
    return [key, scope.use(all.slice(at - room(array), at - room(array) + array.byteLength))];
  };
  const buffers = schemaOf(types).map((field, column) => ({
    ...field,
    ...Object.fromEntries(Object.entries(columns[column]).map(onDevice)),
  }));
  return await tableFromBuffers(buffers, { numRows: rows.length });
}

/** `cuts` are the rows at which record batches start. */
export async function tableOf(device, { types, rows }, cuts = []) {
  using whole = await tableOfOneBatch(device, types, rows);
  const batches = [];
  for (const [index, start] of [0, ...cuts].entries()) {
    using part = await whole.slice(start, cuts[index] ?? rows.length);
    for (const { numRows, columns } of part.batches) {
      const shared = columns.map((chunk) => shareChunk(whole.runtime, spansOf(chunk)));
      batches.push({ numRows, columns: shared });
    }
  }
  return new Table(whole.runtime, whole.schema, batches);
}

function cellsIn(type, { length, nullBitmap, nullCount, valueOffsets, values }) {
  const bytes = Buffer.from(values.buffer, values.byteOffset, values.byteLength);
  const bitAt = (bits, row) => (bits[row >> 3] >> (row & 7)) & 1;
  const width = widthOf(type);
  const cells = Array.from({ length }, (_, row) => {
    if (nullCount > 0 && !bitAt(nullBitmap, row)) return null;
    if (type === "bool") return BigInt(bitAt(bytes, row));
    if (isText(type)) return bytes.subarray(valueOffsets[row], valueOffsets[row + 1]);
    const hex = Buffer.from(bytes.subarray(row * width, (row + 1) * width))
      .reverse()
      .toString("hex");
    return isUnsigned(type) ? BigInt(`0x${hex}`) : BigInt.asIntN(8 * width, BigInt(`0x${hex}`));
  });
  if (cells.filter((cell) => cell === null).length !== nullCount)
    throw new Error("wrong null count");
  return cells;
}

export async function cellsOf(table) {
  const { batches } = await table.toArrow();
  return batches.flatMap(({ numRows, data }) => {
    const columns = table.schema.map(
      ({ type }, column) => numRows && cellsIn(type, data.children[column]),
    );
    return Array.from({ length: numRows }, (_, row) => columns.map((cells) => cells[row]));
  });
}

export async function bytesOf(rows) {
  const all = [];
  for (const batch of rows.batches) {
    const data = Buffer.from((await batch.data.download()).buffer);
    const offsets = new Int32Array((await batch.offsets.download()).buffer);
    expect([offsets.length, offsets[0], offsets.at(-1)]).toEqual([
      batch.numRows + 1,
      0,
      data.length,
    ]);
    for (let row = 0; row < batch.numRows; row++)
      all.push(data.subarray(offsets[row], offsets[row + 1]));
  }
  return all;
}

const shown = (cell) => (cell instanceof Buffer ? `x${cell.toString("hex")}` : String(cell));

/** Of buffers or of arrays of cells. It is quicker than toEqual, and shows only the first difference. */
export function expectSameRows(actual, expected) {
  const text = (row) => (Array.isArray(row) ? row.map(shown).join() : shown(row));
  expect(actual.length).toBe(expected.length);
  const row = actual.findIndex((each, index) => text(each) !== text(expected[index]));
  if (row >= 0) expect(text(actual[row]), `row ${row}`).toBe(text(expected[row]));
}

/** Leaves rubbish in the pool, so that a byte that is never written shows. */
async function soil(device, byteLength) {
  using rubbish = device.allocate(byteLength);
  await rubbish.fill(0xa5);
}

/** Compares the rows and their batches with the reference, and the way back with the cells. */
export async function expectRoundTrip(device, format, sample, { cuts, batchBytes } = {}) {
  const expected = referenceRows(format, sample);
  using table = await tableOf(device, sample, cuts);
  await soil(device, 2 * offsetsOf(expected).at(-1) + 2 ** 20);
  using rows = await toRows(table, { format, batchBytes });
  expectSameRows(await bytesOf(rows), expected);
  const counts = rows.batches.map(({ numRows }) => numRows);
  expect(counts).toEqual(referenceBatches(expected, batchBytes ?? Infinity));
  using back = await fromRows(rows);
  expect(back.schema).toEqual(table.schema);
  expectSameRows(await cellsOf(back), sample.rows);
}
