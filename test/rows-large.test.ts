import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { fromRows, tableFromBuffers, toRows } from "#colfeed/index.js";
import { deviceName, isSanitized, useDevice } from "./support/device.js";
import { referenceRows } from "./support/row-reference.js";
import { FORMATS } from "./support/rows.js";

const shared = useDevice();
const ROWS = 2 ** 25 + 77;
const NUMBERS = 16;

const bytesOf = async (buffer) => Buffer.from((await buffer.download()).buffer);

/** Each column of numbers starts one value further into the same bytes. */
function hostColumns(hasText) {
  const numbers = randomBytes(8 * (ROWS + NUMBERS));
  const columns = Array.from({ length: NUMBERS }, (_, column) => ({
    type: "int64",
    values: numbers.subarray(8 * column, 8 * (column + ROWS)),
  }));
  if (!hasText) return columns;
  const offsets = new Int32Array(ROWS + 1);
  for (let row = 0; row < ROWS; row++) offsets[row + 1] = offsets[row] + (row % 23);
  return [...columns, { type: "binary", values: randomBytes(offsets[ROWS]), offsets }];
}

async function upload(device, columns) {
  using scope = new DisposableStack();
  const buffers = [];
  for (const { type, values, offsets } of columns) {
    buffers.push({
      name: `c${buffers.length}`,
      type,
      values: scope.use(await device.upload(values)),
      offsets: offsets && scope.use(await device.upload(offsets)),
    });
  }
  return await tableFromBuffers(buffers, { numRows: ROWS });
}

function valuesOf({ values, offsets }, first, past) {
  return offsets
    ? values.subarray(offsets[first], offsets[past])
    : values.subarray(8 * first, 8 * past);
}

function referenceRow(format, columns, row) {
  const cells = columns.map((column) => {
    const bytes = valuesOf(column, row, row + 1);
    return column.offsets ? bytes : bytes.readBigInt64LE();
  });
  return referenceRows(format, { types: columns.map(({ type }) => type), rows: [cells] })[0];
}

async function expectColumns(reading, columns) {
  using table = await reading;
  expect([table.numRows, table.batches.length]).toEqual([ROWS, 3]);
  let first = 0;
  for (const batch of table.batches) {
    const past = first + batch.numRows;
    for (const [column, { values, offsets }] of batch.columns.entries()) {
      const expected = columns[column];
      expect((await bytesOf(values)).equals(valuesOf(expected, first, past))).toBe(true);
      if (!offsets) continue;
      const own = expected.offsets.slice(first, past + 1);
      const fromZero = own.map((offset) => offset - own[0]);
      expect((await bytesOf(offsets)).equals(Buffer.from(fromZero.buffer))).toBe(true);
    }
    first = past;
  }
}

describe.skipIf(deviceName !== "cuda" || isSanitized).each(FORMATS)("%s", (format) => {
  test.each([false, true])("over 4 GiB of rows round-trip (strings: %s)", async (hasText) => {
    const columns = hostColumns(hasText);
    using table = await upload(shared.device, columns);
    using rows = await toRows(table, { format });
    expect(rows.byteLength).toBeGreaterThan(2 ** 32);
    expect(rows.batches.map(({ numRows }) => numRows % 32)).toEqual([0, 0, ROWS % 32]);
    let past = 0;
    for (const { numRows, data } of rows.batches) {
      past += numRows;
      const lastRow = referenceRow(format, columns, past - 1);
      using end = data.slice(data.byteLength - lastRow.length);
      expect(await bytesOf(end)).toEqual(lastRow);
    }
    await expectColumns(fromRows(rows), columns);
    if (format === "jcudf") return;
    using sparkStream = await rows.toSparkStream();
    rows.dispose();
    await expectColumns(fromRows({ schema: table.schema, sparkStream }), columns);
  });
});
