import { tableFromIPC } from "@uwdata/flechette";
import { tableToIPC } from "apache-arrow";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readCsv, tableFromBuffers, UsageError } from "#colfeed/index.js";
import { csvTable, runs } from "./support/arbitraries.js";
import { deviceName, isSanitized, useDevice } from "./support/device.js";
import { columnsOf } from "./support/tables.js";

const shared = useDevice();
const fromText = (text, chunkBytes) =>
  readCsv(Buffer.from(text), { device: shared.device, chunkBytes });

function referenceStats({ name, type, values }) {
  const present = values.filter((value) => value !== null);
  const key = (value) => (Object.is(value, -0) ? -Number.MIN_VALUE : value);
  const order = (a, b) =>
    type === "utf8"
      ? Buffer.compare(Buffer.from(a), Buffer.from(b))
      : (key(a) > key(b)) - (key(a) < key(b));
  const sorted = present.filter((value) => !Number.isNaN(value)).sort(order);
  const extreme = (value = present[0] ?? null) =>
    type === "date32" && value !== null ? new Date(value * 86_400_000) : value;
  const mean = present.reduce((sum, value) => sum + Number(value) / present.length, 0);
  const scale = Math.max(...present.map((value) => Math.abs(Number(value))));
  const isNear = (given) =>
    Object.is(given, mean) || Math.abs(given - mean) <= 1e-12 * scale + 1e-320;
  return {
    name,
    type,
    count: present.length,
    nullCount: values.length - present.length,
    min: extreme(sorted[0]),
    max: extreme(sorted.at(-1)),
    mean:
      present.length === 0 || /utf8|date32|timestamp/.test(type) ? null : expect.toSatisfy(isNear),
  };
}

test("slices, joined columns and statistics agree with plain arrays", async () => {
  const cuts = fc.tuple(fc.nat(1000), fc.nat(1000), fc.integer({ min: 200, max: 20_000 }));
  const property = fc.property(csvTable(200), cuts, async (text, [a, b, chunkBytes]) => {
    using scope = new DisposableStack();
    const table = await fromText(text, chunkBytes).catch(() => undefined);
    fc.pre(table !== undefined);
    const whole = await columnsOf(scope.use(table));
    expect(await table.stats()).toEqual(whole.map(referenceStats));

    const [start, end] = [a, b].map((cut) => cut % (table.numRows + 1)).sort((x, y) => x - y);
    const expected = whole.map((column) => ({
      ...column,
      values: column.values.slice(start, end),
    }));
    const slice = scope.use(await table.slice(start, end));
    table.dispose();
    expect(await columnsOf(slice)).toEqual(expected);
    expect(await slice.stats()).toEqual(expected.map(referenceStats));

    const joined = [];
    for (const { name } of slice.schema) joined.push(scope.use(await slice.contiguous(name)));
    const rebuilt = scope.use(await tableFromBuffers(joined, { numRows: end - start }));
    expect(rebuilt.batches).toHaveLength(Math.min(end - start, 1));
    expect(await columnsOf(rebuilt)).toEqual(expected);
  });
  await fc.assert(property, runs(60));
});

test("select shares columns in a new order, and outlives its table", async () => {
  const table = await fromText("a,b,c\n1,x,true\n");
  const { usedBytes } = shared.device.stats().device;
  using chosen = table.select(["c", 0]);
  expect(shared.device.stats().device.usedBytes).toBe(usedBytes);
  expect(() => table.select(["a", "d"])).toThrow('there is no column "d"; there are: a, b, c');
  expect(() => table.select(["a", 0])).toThrow('the column "a" is named twice');
  await expect(table.slice(0, 2)).rejects.toThrow("end must be");
  table.dispose();
  expect((await columnsOf(chosen)).map(({ values }) => values)).toEqual([[true], [1n]]);
  for (const use of ["select", "slice", "stats", "contiguous"]) {
    const args = { select: [[0]], contiguous: [0] }[use] ?? [];
    await expect((async () => table[use](...args))()).rejects.toThrow("the table was disposed");
  }
});

/** A table of one column, from typed arrays. */
async function build(type, arrays, options) {
  using scope = new DisposableStack();
  const column = { name: "x", type };
  for (const [part, array] of Object.entries(arrays)) {
    column[part] = scope.use(await shared.device.upload(array));
  }
  return await tableFromBuffers([column], options);
}

describe("a table from buffers", () => {
  test.each([
    ["int8", Int8Array.of(-128, 9, 127)],
    ["int16", Int16Array.of(-32_768, 9, 32_767)],
    ["int32", Int32Array.of(-(2 ** 31), 9, 2 ** 31 - 1)],
    ["int64", BigInt64Array.of(-(2n ** 63n), 9n, 2n ** 63n - 1n)],
    ["uint8", Uint8Array.of(1, 0, 255)],
    ["uint16", Uint16Array.of(1, 0, 65_535)],
    ["uint32", Uint32Array.of(1, 0, 2 ** 32 - 1)],
    ["uint64", BigUint64Array.of(2n ** 64n - 3n, 0n, 2n ** 64n - 1n)],
    ["float32", Float32Array.of(-1.5, -9, 2.25)],
    ["float64", Float64Array.of(-1e-300, 9, -0)],
  ])("of %s has statistics, and is Arrow to another library", async (type, values) => {
    using table = await build(type, { values, validity: Uint8Array.of(0b11111101) });
    const [min, , max] = values;
    const mean = Number(min + max) / 2;
    expect(await table.stats()).toEqual([
      { name: "x", type, count: 2, nullCount: 1, min, max, mean },
    ]);
    const read = tableFromIPC(tableToIPC(await table.toArrow()), { useBigInt: true });
    expect([...read.getChild("x")]).toEqual([min, null, max]);
  });

  test("may use part of its buffers, and offsets that start anywhere", async () => {
    const arrays = { values: Buffer.from("\0\0aéb!"), offsets: Int32Array.of(2, 5, 5, 6, -1) };
    using table = await build("utf8", arrays, { numRows: 3 });
    expect((await columnsOf(table))[0].values).toEqual(["aé", "", "b"]);
  });

  test("of one buffer's slices keeps each column aligned on the host", async () => {
    using both = await shared.device.upload(Int32Array.of(0, 7, 8, 0));
    using narrow = both.slice(4, 8);
    using wide = both.slice(8);
    using table = await tableFromBuffers([
      { name: "a", type: "int32", values: narrow },
      { name: "b", type: "int64", values: wide },
    ]);
    expect((await columnsOf(table)).map(({ values }) => values)).toEqual([[7], [8n]]);
  });

  test.skipIf(isSanitized || deviceName === "warps")("is cut into batches when long", async () => {
    using values = shared.device.allocate(2 ** 27 + 5);
    void values.fill(3);
    using table = await tableFromBuffers([{ name: "x", type: "uint8", values, validity: values }]);
    expect(table.batches.map(({ numRows }) => numRows)).toEqual([2 ** 27, 5]);
    expect(await table.stats()).toMatchObject([{ count: 2 ** 25 + 2, mean: 3 }]);
  });

  const text = (bytes, ...offsets) => ({
    values: Buffer.from(bytes),
    offsets: Int32Array.from(offsets),
  });
  test.each([
    ["double", { values: new Uint8Array(8) }, {}, 'unknown type "double"'],
    ["int32", { values: new Uint8Array(6) }, {}, "that of 1.5 rows"],
    ["int32", { values: new Uint8Array(8) }, { numRows: 3 }, "that of 2 rows, not 3"],
    [
      "int8",
      { values: new Uint8Array(9), validity: new Uint8Array(1) },
      {},
      "validity is too short",
    ],
    ["int8", { values: new Uint8Array(1), valid: new Uint8Array(1) }, {}, 'unknown option "valid"'],
    ["bool", { values: new Uint8Array(1) }, {}, "need numRows"],
    ["utf8", { values: new Uint8Array(1) }, {}, "utf8 and binary need offsets"],
    ["utf8", text("abc", 0, 2, 1), {}, "the offsets of row 1"],
    ["utf8", text("abc", 0, 4), {}, "the offsets of row 0"],
    ["utf8", text("abc", -1, 2), {}, "the offsets of row 0"],
    ["utf8", text("aé", 0, 2, 3), {}, "the text of row 0 is not valid UTF-8"],
    ["utf8", text("aaé", 1, 3), {}, "the text of row 0 is not valid UTF-8"],
    ["utf8", text([97, 0xc3, 0xa9, 0xa9], 0, 4), {}, "the text of row 0 is not valid UTF-8"],
  ])("of %s is refused with %#", async (type, arrays, options, message) => {
    const error = await build(type, arrays, options).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toContain(message);
  });
});

test.each([
  [[1e100, 1, -1e100, 2], { min: -1e100, max: 1e100, mean: 0.75 }],
  [[1.7e308, 1.7e308], { min: 1.7e308, max: 1.7e308, mean: 1.7e308 }],
  [[0, -0], { min: -0, max: 0, mean: 0 }],
  [[1, Infinity], { min: 1, max: Infinity, mean: Infinity }],
  [[-Infinity, Infinity], { min: -Infinity, max: Infinity, mean: Number.NaN }],
  [[2, Number.NaN, 1], { min: 1, max: 2, mean: Number.NaN }],
  [[Number.NaN], { min: Number.NaN, max: Number.NaN, mean: Number.NaN }],
  [[], { min: null, max: null, mean: null }],
])("the statistics of %o are %o", async (values, expected) => {
  using table = await build("float64", { values: Float64Array.from(values) });
  expect(await table.stats()).toMatchObject([expected]);
});

test("a long column is summarized in parts", async () => {
  const values = BigInt64Array.from({ length: 100_001 }, (_, row) => BigInt(row - 30_000) << 45n);
  using table = await build("int64", { values: values.reverse() });
  const [min, max] = [-30_000n << 45n, 70_000n << 45n];
  expect(await table.stats()).toMatchObject([{ min, max, mean: 20_000 * 2 ** 45 }]);
});

test("offsets that a user has overwritten lead no kernel astray", async () => {
  using table = await fromText("t\nab\ncd\nef\n");
  await table.column("t").chunks[0].offsets.fill(0x7f);
  expect(await table.stats()).toMatchObject([{ count: 3 }]);
  await expect(table.slice(1, 2)).rejects.toThrow("the offsets of row 1");
});

test("what kernels trust about a table cannot be changed", async () => {
  using table = await fromText("t,b\nab,true\n");
  const [batch] = table.batches;
  const column = table.column("t");
  const parts = [
    table.schema,
    table.schema[0],
    table.batches,
    batch,
    batch.columns,
    batch.columns[1],
  ];
  expect([...parts, column, column.chunks].map(Object.isFrozen)).not.toContain(false);
  const text = { name: "t", type: "utf8", values: column.chunks[0].values, offsets: null };
  await expect(tableFromBuffers([text])).rejects.toThrow("utf8 and binary need offsets");
  using bools = await table.contiguous("b");
  using rebuilt = await tableFromBuffers([bools]);
  expect(rebuilt.numRows).toBe(1);
});
