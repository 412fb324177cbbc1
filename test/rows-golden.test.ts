// Bytes that spark-rapids-jni and Spark wrote.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { fromRows, toRows } from "#colfeed/index.js";
import { useDevice } from "./support/device.js";
import { isText, precisionOf } from "./support/row-reference.js";
import { batchOf, bytesOf, cellsOf, expectSameRows, schemaOf, tableOf } from "./support/rows.js";

const shared = useDevice();
const golden = (name) =>
  JSON.parse(readFileSync(new URL(`fixtures/rows/${name}.json`, import.meta.url)));
const fromHex = (hex) => Buffer.from(hex, "hex");

const SPARK_TYPES = {
  boolean: "bool",
  tinyint: "int8",
  smallint: "int16",
  int: "int32",
  bigint: "int64",
  float: "float32",
  double: "float64",
  string: "utf8",
  date: "date32",
  timestamp: "timestamp[us,UTC]",
  timestamp_ntz: "timestamp[us]",
};

function cellOf(type, value) {
  if (value === null) return null;
  if (isText(type)) return Buffer.from(value, type === "binary" ? "hex" : "utf8");
  if (type === "float32") return BigInt(new Uint32Array(Float32Array.of(value).buffer)[0]);
  if (type === "float64") return new BigUint64Array(Float64Array.of(value).buffer)[0];
  return BigInt(precisionOf(type) ? String(value).replace(".", "") : value);
}

function sampleOf({ schema, rows }) {
  const types = schema.map(
    ({ type }) => SPARK_TYPES[type] ?? type.replace("decimal(", "decimal128("),
  );
  return { types, rows: rows.map((row) => row.map((value, at) => cellOf(types[at], value))) };
}

async function expectRead(input, { types, rows }) {
  using table = await fromRows({ ...input, schema: schemaOf(types) }, shared);
  expectSameRows(await cellsOf(table), rows);
}

describe.each(["jcudf", "unsaferow"])("%s", (format) => {
  test.each(golden(format).cases)("$name", async (each) => {
    const sample = sampleOf(each);
    const theirs = each.hex.map(fromHex);
    // Where upstream leaves old memory, ours is zero.
    const expected = theirs.map((row, index) => {
      const mask = each.mask && fromHex(each.mask[index]);
      return mask ? row.map((byte, at) => byte & mask[at]) : row;
    });
    using table = await tableOf(shared.device, sample);
    using rows = await toRows(table, { format });
    expectSameRows(await bytesOf(rows), expected);
    await expectRead({ format, batches: rows.batches }, sample);
    await expectRead({ format, batches: [batchOf(theirs)] }, sample);
  });
});

test.each(golden("unsaferow").streams)("Spark's stream of $case", async ({ case: name, hex }) => {
  const sample = sampleOf(golden("unsaferow").cases.find((each) => each.name === name));
  using table = await tableOf(shared.device, sample);
  using rows = await toRows(table, { format: "unsaferow" });
  using stream = await rows.toSparkStream();
  expect(Buffer.from(await stream.download()).toString("hex")).toBe(hex);
  await expectRead({ sparkStream: fromHex(hex) }, sample);
});
