import * as fs from "node:fs";
import { pathToFileURL } from "node:url";
import * as flechette from "@uwdata/flechette";
import * as arrow from "apache-arrow";
import * as fc from "fast-check";
import { compressFrameSync } from "lz4-napi";
import { describe, expect, test } from "vitest";
import { ArrowError, fromArrow, OutOfMemoryError, UsageError } from "#colfeed/index.js";
import { runs } from "./support/arbitraries.js";
import {
  fixture,
  fixturePath,
  readColumns,
  sliced,
  streamWith,
  TEXTS,
  TYPES,
} from "./support/arrow.js";
import {
  deviceName,
  expectNothingInUse,
  isSanitized,
  openTestDevice,
  useDevice,
} from "./support/device.js";
import { scratchFile } from "./support/files.js";
import { runScript } from "./support/script.js";

const shared = useDevice();
const load = (input, options) => fromArrow(input, { device: shared.device, ...options });
const read = (input) => readColumns(input, { device: shared.device });
const valuesIn = async (input) => (await read(input)).map(({ values }) => values);
const isSlow = isSanitized || deviceName === "warps";
const EXACT = { useBigInt: true, useBigIntTimestamp: true, useDecimalInt: true };

describe("files", () => {
  test.each([
    "types.arrow",
    "types.arrows",
    "types-lz4.arrow",
    "types-zstd.arrows",
    "types-legacy.arrow",
  ])("%s has every type and layout", async (name) => {
    expect(await read(fixturePath(name))).toEqual(TYPES);
    using table = await load(fixture(name));
    expect(table.batches.map(({ numRows }) => numRows)).toEqual([3, 2]);
    expect(table.metadata).toEqual(new Map([["origin", "pyarrow"]]));
  });

  test.each(["pandas.feather", "polars.arrow"])(
    "%s is read as its library saved it",
    async (name) => {
      const texts = Array(4000).fill(TEXTS).flat();
      const numbers = texts.map((_, row) => BigInt(Math.floor(row / 4000)));
      expect(await valuesIn(fixturePath(name))).toEqual([numbers, texts, texts]);
    },
  );

  test("dictionaries can grow, hold nulls, and be replaced", async () => {
    const grown = ["b", "a", "c", null, null];
    expect(await valuesIn(fixture("deltas.arrow"))).toEqual([grown]);
    const stream = fixture("replaced.arrows");
    for (const input of [stream, arrow.tableFromIPC(stream), flechette.tableFromIPC(stream)]) {
      expect(await valuesIn(input)).toEqual([[...grown, "z"]]);
    }
  });

  test("may be a URL, an ArrayBuffer, pinned memory or bytes at any address", async () => {
    const bytes = fixture("types.arrow");
    using pinned = shared.device.allocatePinned(bytes.length);
    pinned.bytes.set(bytes);
    const shifted = Uint8Array.of(0, ...bytes).subarray(1);
    for (const input of [
      pathToFileURL(fixturePath("types.arrow")),
      bytes.buffer,
      pinned.bytes,
      shifted,
    ]) {
      expect(await read(input)).toEqual(TYPES);
    }
  });

  test.skipIf(isSlow).each([
    ["stream", undefined],
    ["file", undefined],
    ["file", flechette.CompressionType.LZ4_FRAME],
  ])(
    "a large %s (codec %s) of many batches takes few reads, and reports progress",
    async (format, codec) => {
      flechette.setCompressionCodec(0, {
        encode: (bytes) => compressFrameSync(Buffer.from(bytes)),
      });
      const x = Array.from({ length: 1_000_000 }, (_, row) => Math.sqrt(row));
      const table = flechette.tableFromArrays({ x }, { maxBatchRows: 1000 });
      const bytes = flechette.tableToIPC(table, { format, codec });
      const progress = [];
      const before = shared.device.stats().copies.parallel;
      using loaded = await load(scratchFile(bytes), { onProgress: (step) => progress.push(step) });
      expect(shared.device.stats().copies.parallel - before).toBeLessThan(4);
      expect(loaded.batches).toHaveLength(1000);
      expect(
        (await loaded.toArrow())
          .getChild("x")
          .toArray()
          .every((value, row) => value === x[row]),
      ).toBe(true);
      expect(progress.at(-1)).toEqual({ doneBytes: bytes.length, totalBytes: bytes.length });
    },
  );

  test.skipIf(isSlow)("a batch may lie beyond 4 GiB", async () => {
    const whole = streamWith(() => []);
    const batchStart = 8 + whole.readInt32LE(4);
    const bodyStart = batchStart + 8 + whole.readInt32LE(batchStart + 4);
    // A body may be longer than its buffers, and that of a batch without rows is not read.
    const padded = streamWith(({ bodyLength, length, node }) => [
      [bodyLength, 2n ** 32n],
      [length, 0n],
      [node, 0n],
    ]);
    const path = scratchFile(padded.subarray(0, bodyStart));
    fs.truncateSync(path, bodyStart + 2 ** 32);
    fs.appendFileSync(path, whole.subarray(batchStart));
    expect(await valuesIn(path)).toEqual([[1n, null, 3n]]);
  });
});

describe("tables on the host", () => {
  test("of both libraries have every type and layout", async () => {
    const bytes = fixture("types.arrow");
    const table = arrow.tableFromIPC(bytes);
    expect(await read(table)).toEqual(TYPES);
    expect(await read(table.batches[0])).toEqual(sliced(TYPES, 0, 3));
    expect(await read(table.slice(1, 4))).toEqual(sliced(TYPES, 1, 4));
    expect(await read(table.slice(2, 2))).toEqual(sliced(TYPES, 2, 2));
    // flechette cannot read a negative scale.
    const others = TYPES.filter(({ name }) => name !== "decimal64");
    const without = arrow.tableToIPC(table.select(others.map(({ name }) => name)));
    for (const options of [{}, EXACT, { useDate: true }]) {
      expect(await read(flechette.tableFromIPC(without, options))).toEqual(others);
    }
    using loaded = await load(table);
    expect(loaded.metadata.get("origin")).toBe("pyarrow");
  });

  const text = fc.oneof(
    fc.string({ unit: "grapheme" }),
    fc.integer({ min: 200, max: 700 }).map((count) => "xyz".repeat(count)),
  );
  const KINDS = [
    [flechette.bool(), fc.boolean()],
    [flechette.uint8(), fc.nat(255)],
    [flechette.int16(), fc.integer({ min: -300, max: 300 })],
    [flechette.int64(), fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })],
    [flechette.utf8(), text],
    [flechette.largeUtf8(), text],
  ];
  const columnOf = (rows) =>
    fc.constantFrom(...KINDS).chain(([type, value]) =>
      fc.record({
        type: fc
          .constantFrom(undefined, flechette.uint16(), flechette.int32())
          .map((index) => (index ? flechette.dictionary({ ...type }, index) : type)),
        values: fc.array(fc.option(value), { minLength: rows, maxLength: rows }),
        maxBatchRows: fc.integer({ min: 5, max: 400 }),
      }),
    );
  const columns = fc
    .integer({ min: 1, max: 350 })
    .chain((rows) => fc.array(columnOf(rows), { minLength: 1, maxLength: 4 }));

  test("may be chunked and sliced in any way", async () => {
    const property = fc.property(columns, fc.nat(), fc.nat(), async (given, a, b) => {
      const tableWith = (rowsOf) =>
        flechette.tableFromColumns(
          given.map((column, index) => [
            `c${index}`,
            flechette.columnFromArray(column.values, column.type, {
              ...EXACT,
              maxBatchRows: rowsOf(column),
            }),
          ]),
        );
      const expected = given.map(({ values }) => values);
      expect(await valuesIn(tableWith(({ maxBatchRows }) => maxBatchRows))).toEqual(expected);
      const bytes = flechette.tableToIPC(
        tableWith(() => given[0].maxBatchRows),
        { format: a % 2 ? "file" : "stream" },
      );
      expect(await valuesIn(bytes)).toEqual(expected);
      const [start, end] = [a, b]
        .map((cut) => cut % (expected[0].length + 1))
        .sort((x, y) => x - y);
      const slice = arrow.tableFromIPC(bytes).slice(start, end);
      expect(await valuesIn(slice)).toEqual(expected.map((values) => values.slice(start, end)));
    });
    await fc.assert(property, runs(60));
  });

  test("upload only the rows of a slice, and no bitmap without nulls", async () => {
    const texts = arrow.vectorFromArray(Array(50_000).fill("0123456789"), new arrow.Utf8());
    using table = await load(new arrow.Table({ texts }).slice(30_001, 30_003));
    expect(shared.device.stats().device.usedBytes).toBeLessThan(4096);
    expect(table.column(0).chunks).toMatchObject([
      { length: 2, nullCount: 0, validity: undefined },
    ]);
    const data = arrow.makeData({
      type: new arrow.Int8(),
      data: [1, 2],
      nullCount: 0,
      nullBitmap: Uint8Array.of(0),
    });
    expect(await valuesIn(new arrow.Table({ x: arrow.makeVector(data) }))).toEqual([[1, 2]]);
  });

  test.skipIf(isSlow)("may have 10,000 columns, each chunked in its own way", async () => {
    const values = Array.from({ length: 200 }, (_, row) => row);
    const column = (index) =>
      flechette.columnFromArray(values, flechette.int16(), { maxBatchRows: 100 + (index % 100) });
    using table = await load(
      flechette.tableFromColumns(
        Array.from({ length: 10_000 }, (_, index) => [`c${index}`, column(index)]),
      ),
    );
    expect(table.batches).toHaveLength(1);
    expect((await table.stats()).filter(({ mean }) => mean === 99.5)).toHaveLength(10_000);
  });

  test.skipIf(isSlow)("are cut into batches when long", async () => {
    using table = await load(arrow.tableFromArrays({ x: new Uint8Array(2 ** 27 + 5).fill(3) }));
    expect(table.batches.map(({ numRows }) => numRows)).toEqual([2 ** 27, 5]);
    expect(await table.stats()).toMatchObject([{ min: 3, max: 3 }]);
  });
});

describe("what is refused", () => {
  test.each([
    ["list", flechette.list(flechette.int8())],
    ["struct", flechette.struct({ a: flechette.int8() })],
    ["float16", flechette.float16()],
    ["decimal256(40,2)", flechette.decimal256(40, 2)],
    ["date64", flechette.dateMillisecond()],
    ["time", flechette.timeSecond()],
    ["interval", flechette.interval()],
    ["fixed_size_binary", flechette.fixedSizeBinary(2)],
    ["time", flechette.dictionary(flechette.timeSecond())],
  ])("%s names its column", async (name, type) => {
    const table = flechette.tableFromArrays({ "odd\n": [null] }, { types: { "odd\n": type } });
    const message = `in: column "odd\\n": colfeed does not read the type ${name}: cast or drop the column`;
    const bytes = flechette.tableToIPC(table);
    for (const input of [table, bytes, arrow.tableFromIPC(bytes)]) {
      const error = await load(input, { name: "in" }).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(ArrowError);
      expect({ ...error, message: error.message }).toMatchObject({
        message,
        file: "in",
        column: "odd\n",
      });
    }
  });

  test("a name that two columns have, and no columns", async () => {
    const twice = flechette.tableFromArrays({ a: [1], b: [2] }).selectAt([0, 1], ["a", "a"]);
    await expect(load(twice)).rejects.toThrow('<table>: column "a": two columns have this name');
    await expect(load(new arrow.Table())).rejects.toThrow("<table>: it has no columns");
  });

  test("a dictionary that would make 2 GiB of text, before the memory is taken", async () => {
    const table = flechette.tableFromArrays({ x: Array(2048).fill("x".repeat(2 ** 20)) });
    await expect(load(table)).rejects.toThrow(
      'column "x": the batch from row 0 has 2 GiB of text or more',
    );
  });

  test("a wrong call", async () => {
    using buffer = shared.device.allocate(8);
    for (const input of [null, 7, {}, [], buffer, new URL("https://example.invalid/a")]) {
      await expect(load(input)).rejects.toThrow(UsageError);
    }
    await expect(load("a", { delimiter: "," })).rejects.toThrow('unknown option "delimiter"');
  });
});

test("an abort, a failing callback and a lack of memory leave nothing in use", async () => {
  for (const input of [
    fixture("types.arrow"),
    fixture("polars.arrow"),
    arrow.tableFromIPC(fixture("types.arrow")),
  ]) {
    const controller = new AbortController();
    const stop = () => controller.abort(new Error("stop"));
    await expect(load(input, { signal: controller.signal, onProgress: stop })).rejects.toThrow(
      "stop",
    );
    await expect(load(input, { onProgress: () => expect.fail("broken") })).rejects.toThrow(
      "broken",
    );
  }
  const outcomes = new Set();
  for (let memoryLimit = 2048; memoryLimit < 40_000; memoryLimit += 2048) {
    await using device = await openTestDevice({ memoryLimit });
    const outcome = await readColumns(fixture("types.arrow"), { device }).catch((error) => error);
    outcomes.add(outcome.constructor);
    expectNothingInUse(device);
  }
  expect(outcomes).toEqual(new Set([OutOfMemoryError, Array]));
});

test("a call waits for what an earlier one writes to its input", async () => {
  const x = new Int32Array(3);
  using buffer = await shared.device.upload(Int32Array.of(4, 5, 6));
  void buffer.download({ into: x });
  expect(await valuesIn(arrow.makeTable({ x }))).toEqual([[4, 5, 6]]);
});

test.skipIf(isSlow)(
  "the default device is used, and no codec is loaded unless it is needed",
  () => {
    const { stdout, stderr } = runScript(`
    const table = await colfeed.fromArrow(${JSON.stringify(fixturePath("types.arrow"))});
    const libraries = process.report.getReport().sharedObjects.join();
    console.log(table.numRows, libraries.includes("lz4-napi"));`);
    expect({ stdout, stderr }).toMatchObject({ stdout: "5 false\n" });
  },
);
