import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fromRows, toRows } from "#colfeed/index.js";
import { runs } from "./support/arbitraries.js";
import { useDevice } from "./support/device.js";
import { expectFencesKept } from "./support/fences.js";
import { framed, referenceRows } from "./support/row-reference.js";
import { FIXED_TYPES, sampleOf } from "./support/row-samples.js";
import { cellsOf, expectRoundTrip, expectSameRows, FORMATS, tableOf } from "./support/rows.js";

const shared = useDevice();
const MOST_CELLS = 12_000;

// Few types make long runs of one width, which is where bands are cut awkwardly.
const samples = fc
  .record({
    palette: fc.array(
      fc.constantFrom(...FIXED_TYPES, ...Array(4).fill(["utf8", "binary", "int8"]).flat()),
      { minLength: 1, maxLength: 9 },
    ),
    picks: fc.oneof(
      ...[4, 40, 600].map((maxLength) =>
        fc.array(fc.nat(), { minLength: 1, maxLength, size: "max" }),
      ),
    ),
    fullness: fc.integer({ min: 0, max: 1000 }),
    seed: fc.nat(),
    longest: fc.constantFrom(0, 9, 40, 700),
  })
  .map(({ palette, picks, fullness, ...options }) => {
    const types = picks.map((pick) => palette[pick % palette.length]);
    return { types, rowCount: Math.ceil((MOST_CELLS / types.length) * (fullness / 1000)), options };
  });

describe.each(FORMATS)("%s", (format) => {
  test("random tables agree with the reference", async () => {
    const shares = fc.array(fc.integer({ min: 0, max: 100 }), { maxLength: 3 });
    const property = async ({ types, rowCount, options }, cutShares, batchRows) => {
      const sample = sampleOf(types, rowCount, options);
      const cuts = cutShares
        .map((share) => Math.floor((share * rowCount) / 100))
        .sort((a, b) => a - b);
      const longest = Math.max(8, ...referenceRows(format, sample).map((row) => row.length));
      const batchBytes = batchRows ? batchRows * longest + 3 : undefined;
      await expectRoundTrip(shared.device, format, sample, { cuts, batchBytes });
    };
    const batchRows = fc.constantFrom(0, 0, 32, 50, 1500);
    await fc.assert(fc.property(samples, shares, batchRows, property), runs(60));
  });

  const many = (count, type) => Array(count).fill(type);
  const cycle = (count) =>
    Array.from({ length: count }, (_, at) => [...FIXED_TYPES, "utf8"][at % 30]);
  test.each([
    ["191 int64 columns and an int32", [...many(191, "int64"), "int32"], 300],
    ["decimal128 that is only 8-aligned", ["int8", "decimal128(38,4)"], 700],
    ["strings whose slots all cross a word", ["int32", ...many(100, "utf8")], 270],
    ["more one-byte columns than a band has items", many(700, "int8"), 130],
    ["strings that start in the last slot's word", ["utf8", "int32"], 600],
    ["more strings than a warp has lanes", many(33, "utf8"), 161],
    ["one narrow column", ["bool"], 9000],
    ["10,000 columns", cycle(10_000), 3],
    ["one row", cycle(31), 1],
    ["no rows", ["int32", "utf8"], 0],
  ])("%s", (_, types, rowCount) =>
    expectRoundTrip(shared.device, format, sampleOf(types, rowCount)),
  );

  test("strings in later batches of both kinds", () => {
    const sample = sampleOf(["utf8", "int16", "binary"], 5000, { seed: 4 });
    return expectRoundTrip(shared.device, format, sample, {
      cuts: [1, 1500, 1533],
      batchBytes: 40_000,
    });
  });

  test("one huge string", () => {
    const sample = sampleOf(["utf8", "int8", "utf8"], 70);
    sample.rows[33][0] = Buffer.from("año ".repeat(600_001));
    return expectRoundTrip(shared.device, format, sample);
  });

  // Bytes that are never zero show one that went missing, or that landed in padding.
  const bytesOf = (length, seed) =>
    Buffer.from(Array.from({ length }, (_, at) => 1 + ((seed + 7 * at) % 255)));

  test("strings of each short length at each alignment", () => {
    const rows = Array.from({ length: 70 * 64 }, (_, row) => [
      bytesOf((row >> 3) % 8, row),
      bytesOf((row >> 6) + (row % 8 === 7 ? 1 : 0), row),
    ]);
    return expectRoundTrip(shared.device, format, { types: ["binary", "binary"], rows });
  });

  test("runs of short, medium and long strings follow one another", () => {
    const lengths = [3, 1025, 32, 33, 0, 1023, 1024, 1, 300, 31, 5000, 9, 129];
    const rows = Array.from({ length: 32 * lengths.length + 5 }, (_, row) => [
      bytesOf((lengths[row >> 5] ?? 2) + Number(row % 32 === 9), row),
    ]);
    const sample = { types: ["binary"], rows };
    return expectFencesKept(shared.device, () => expectRoundTrip(shared.device, format, sample));
  });

  test.each([4096, 4097, 16_385])("strings of %i bytes stay within the call's memory", (bytes) => {
    const sample = { types: ["binary"], rows: many(200, [Buffer.alloc(bytes, "row")]) };
    return expectFencesKept(shared.device, () => expectRoundTrip(shared.device, format, sample));
  });

  test("strings that are all null", () => {
    const sample = { types: ["utf8", "binary"], rows: many(300, [null, null]) };
    return expectRoundTrip(shared.device, format, sample);
  });
});

test("UnsafeRow's batches may have fewer than 32 rows", () =>
  expectRoundTrip(shared.device, "unsaferow", sampleOf(["utf8", "int8"], 50), { batchBytes: 200 }));

test("UnsafeRow's batches may be far from full", () => {
  const lengths = Array(20)
    .fill([...Array(33).fill(1), 4080])
    .flat();
  const sample = { types: ["utf8"], rows: lengths.map((length) => [Buffer.alloc(length, "a")]) };
  return expectRoundTrip(shared.device, "unsaferow", sample, { batchBytes: 4096 });
});

test("random streams agree with the reference", async () => {
  const property = async ({ types, rowCount, options }) => {
    const sample = sampleOf(types, rowCount, options);
    const expected = referenceRows("unsaferow", sample);
    using table = await tableOf(shared.device, sample);
    const batchBytes = 99 * Math.max(8, ...expected.map((row) => row.length));
    using rows = await toRows(table, { format: "unsaferow", batchBytes });
    using sparkStream = await rows.toSparkStream();
    expect(framed(expected).equals(await sparkStream.download())).toBe(true);
    using back = await fromRows({ schema: table.schema, sparkStream });
    expectSameRows(await cellsOf(back), sample.rows);
  };
  await fc.assert(fc.property(samples, property), runs(16));
});
