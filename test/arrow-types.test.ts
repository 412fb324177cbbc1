// Timestamps, durations, decimals and binary, everywhere that a table goes.
import * as flechette from "@uwdata/flechette";
import * as arrow from "apache-arrow";
import { expect, test } from "vitest";
import { compileKernels, fromArrow, tableFromBuffers } from "#colfeed/index.js";
import { fixture, ipcOf, readColumns, sliced, TYPES } from "./support/arrow.js";
import { useDevice } from "./support/device.js";
import { columnsOf } from "./support/tables.js";

const shared = useDevice();
const load = (input = fixture("types.arrow")) => fromArrow(input, { device: shared.device });

test("slices and joined columns keep their values", async () => {
  using scope = new DisposableStack();
  const table = scope.use(await load());
  const slice = scope.use(await table.slice(1, 4));
  expect(await columnsOf(slice)).toEqual(sliced(TYPES, 1, 4));
  const joined = [];
  for (const { name } of TYPES) joined.push(scope.use(await slice.contiguous(name)));
  expect(await columnsOf(scope.use(await tableFromBuffers(joined)))).toEqual(sliced(TYPES, 1, 4));
});

test("metadata is kept exactly, or left out if it is not text", async () => {
  using table = await load();
  const marked = ["\ufeffkey", "\ufeffvalue"];
  const bytes = Buffer.from(await ipcOf(table, "stream", new Map([marked, ["binary", "BYTES"]])));
  bytes[bytes.indexOf("BYTES")] = 0xff;
  using loaded = await fromArrow(bytes, shared);
  expect(loaded.metadata).toEqual(new Map([marked]));
});

test("a host table's data must have its schema's type", async () => {
  const table = arrow.tableFromArrays({ a: Int32Array.of(1, 2) });
  const replaced = table.setChild("a", arrow.makeVector(Float64Array.of(1.5, 2.5)));
  const zoned = new arrow.Schema([new arrow.Field("a", new arrow.TimestampMillisecond("UTC"))]);
  const times = arrow.vectorFromArray([new Date(0)], new arrow.TimestampMillisecond());
  using loaded = await fromArrow(new arrow.Table(zoned, { a: times }), shared);
  expect(loaded.schema).toEqual([{ name: "a", type: "timestamp[ms,UTC]" }]);
  const untyped = flechette.tableFromArrays({ a: new Int32Array() });
  await expect(fromArrow(untyped, shared)).rejects.toThrow('column "a": it has no type');
  await expect(fromArrow(replaced, shared)).rejects.toThrow(
    'column "a": its data is float64, and the schema says int32',
  );
});

test.each(["file", "stream"])("an IPC %s keeps the types and the metadata", async (format) => {
  using table = await load();
  const bytes = await ipcOf(table, format, new Map([["k", "é"]]));
  expect(await readColumns(bytes, { device: shared.device })).toEqual(TYPES);
  expect(arrow.tableFromIPC(bytes).schema.metadata).toEqual(new Map([["k", "é"]]));
  using none = await table.slice(0, 0);
  expect(await readColumns(await ipcOf(none, format), { device: shared.device })).toEqual(
    sliced(TYPES, 0, 0),
  );

  using some = table.select(["nanos", "decimal32", "decimal128"]);
  const other = flechette.tableFromIPC(await ipcOf(some, format), {
    useBigIntTimestamp: true,
    useDecimalInt: true,
  });
  expect(other.at(0)).toEqual({
    nanos: 2n ** 63n - 1n,
    decimal32: 10 ** 9 - 1,
    decimal128: 10n ** 38n - 1n,
  });
  expect(other.schema.fields[0].type).toMatchObject({ unit: 3, timezone: "Europe/Oslo" });
});

test("statistics lose nothing", async () => {
  using table = await load();
  const stats = Object.fromEntries((await table.stats()).map((column) => [column.name, column]));
  const most = 2n ** 63n - 1n;
  const nines = `${"9".repeat(28)}.${"9".repeat(10)}`;
  expect(stats).toMatchObject({
    date32: { min: 1 - 2 ** 31, max: 2 ** 31 - 1, mean: null },
    nanos: { min: -most, max: most, mean: null },
    duration: { min: -most, max: most, mean: -0.25 },
    decimal32: { min: "-9999999.99", max: "9999999.99", mean: -0.0025 },
    decimal64: { max: `${"9".repeat(18)}00`, mean: -25 },
    decimal128: { min: `-${nines}`, max: nines, mean: -2.5e-11 },
    binary: { min: new Uint8Array(), max: Uint8Array.of(0xff), mean: null },
    null: { count: 0, min: null, max: null },
  });
});

test.each([1n, -1n])("the sum of decimal128 goes past 128 bits (sign %i)", async (sign) => {
  const values = Array.from(
    { length: 20_001 },
    (_, row) => sign * (10n ** 38n - 1n - BigInt(row) * 10n ** 33n),
  );
  const words = BigInt64Array.from(values.flatMap((value) => [value, value >> 64n]));
  using buffer = await shared.device.upload(words);
  using table = await tableFromBuffers([{ name: "x", type: "decimal128(38,0)", values: buffer }]);
  const [{ min, max, mean }] = await table.stats();
  expect(sign > 0n ? [max, min] : [min, max]).toEqual([values[0], values.at(-1)].map(String));
  expect(mean / Number(values[10_000])).toBeCloseTo(1, 14);
});

test("a kernel takes them as their integers and bytes", async () => {
  const { pick } = await compileKernels(
    `KERNEL(1) pick(Column<i64> time, Column<i32> small, Column<Decimal128> wide, Column<Text> blob,
                    Decimal128 more, i64* out) {
       i64 all[] = {time[4], small[4], (i64)wide[4].low, wide[4].high, blob[4].bytes[0], (i64)more.low, more.high};
       for (u32 at = 0; at < 7; at++) out[at] = all[at];
     }`,
    ["pick"],
    { device: shared.device },
  );
  using table = await load();
  using out = shared.device.allocate(56);
  const launch = (...names) =>
    pick.launch([...names.map((name) => table.column(name)), -2, out], { blocks: 1 });
  await launch("nanos", "decimal32", "decimal128", "binary");
  const wide = 1n - 10n ** 38n;
  expect(new BigInt64Array((await out.download()).buffer)).toEqual(
    BigInt64Array.of(1n - 2n ** 63n, 1n - 10n ** 9n, wide, wide >> 64n, 255n, -2n, -1n),
  );
  await expect(launch("decimal128", "decimal32", "decimal128", "binary")).rejects.toThrow(
    'expected a column of int64, and "decimal128" is decimal128(38,10)',
  );
});
