import { pathToFileURL } from "node:url";
import * as arrow from "apache-arrow";
import { describe, expect, test } from "vitest";
import {
  FileError,
  fromArrow,
  fromRows,
  OutOfMemoryError,
  toRows,
  UsageError,
} from "#colfeed/index.js";
import { expectNothingInUse, openTestDevice, useDevice } from "./support/device.js";
import { scratchFile } from "./support/files.js";
import { framed, referenceRows } from "./support/row-reference.js";
import { sampleOf } from "./support/row-samples.js";
import { batchOf, cellsOf, expectSameRows, FORMATS, schemaOf, tableOf } from "./support/rows.js";
import { block, isPending } from "./support/streams.js";

const shared = useDevice();
const sample = sampleOf(["int32", "utf8", "uint64", "bool"], 200, { seed: 3 });
const schema = schemaOf(sample.types);
const format = "unsaferow";
const encoded = referenceRows(format, sample);
const batches = [batchOf(encoded)];
const sparkStream = framed(encoded);

/** Over the size that one ordinary read or one small window takes. */
const COPIES = 100;
const longStream = Buffer.concat(Array(COPIES).fill(sparkStream));

async function expectSample(reading, copies = 1) {
  using table = await reading;
  expect(table.schema).toEqual(schema);
  expectSameRows(await cellsOf(table), Array(copies).fill(sample.rows).flat());
}

async function sampleRows(device = shared.device, options = { format }) {
  using table = await tableOf(device, sample);
  return await toRows(table, options);
}

const bytesIn = ({ buffer, byteOffset, byteLength }) => Buffer.from(buffer, byteOffset, byteLength);
const shifted = (array, by) => Buffer.concat([Buffer.alloc(by), bytesIn(array)]);

async function onDevice(array, scope, by = 0) {
  return scope.use(scope.use(await shared.device.upload(shifted(array, by))).slice(by));
}

function pinned(array, scope) {
  const buffer = scope.use(shared.device.allocatePinned(array.byteLength));
  buffer.bytes.set(bytesIn(array));
  return buffer;
}

describe.each([
  ["host arrays", false, (array) => array],
  ["unaligned host bytes", false, (array) => shifted(array, 3).subarray(3)],
  ["views of pinned memory", false, (array, scope) => pinned(array, scope).bytes],
  ["pinned buffers", true, pinned],
  ["device buffers", true, onDevice],
  ["device slices at 1", true, (array, scope) => onDevice(array, scope, 1)],
  ["device slices at 4", true, (array, scope) => onDevice(array, scope, 4)],
])("%s", (_, hasDevice, place) => {
  const start = (input, scope) => {
    const reading = fromRows({ format, schema, ...input }, hasDevice ? {} : shared);
    // The call has its own references.
    scope.dispose();
    return reading;
  };

  test("hold several batches, of which some are empty", async () => {
    const scope = new DisposableStack();
    const placed = [];
    for (const rows of [[], encoded.slice(0, 33), [], encoded.slice(33), []]) {
      const { offsets, data } = batchOf(rows);
      placed.push({ offsets: await place(offsets, scope), data: await place(data, scope) });
    }
    await expectSample(start({ batches: placed }, scope));
  });

  test.each([0, 1])("hold a stream of %i copies", async (copies) => {
    const scope = new DisposableStack();
    const bytes = copies ? sparkStream : Buffer.alloc(0);
    await expectSample(start({ sparkStream: await place(bytes, scope) }, scope), copies);
  });
});

test("no batches make a table without rows", async () => {
  const nothing = { offsets: new Int32Array(), data: new Uint8Array() };
  await expectSample(fromRows({ format, schema, batches: [] }, shared), 0);
  await expectSample(fromRows({ format, schema, batches: [nothing] }, shared), 0);
});

test("a stream may be a path or a URL", async () => {
  const path = scratchFile(sparkStream, "rows.bin");
  const read = (input) => fromRows({ schema, sparkStream: input }, shared);
  await expectSample(read(path));
  await expectSample(read(pathToFileURL(path)));
  await expectSample(read(scratchFile("")), 0);
  await expectSample(read(scratchFile(longStream)), COPIES);
  await expect(read(`${path}.gone`)).rejects.toThrow(FileError);
});

describe("a table of rows", () => {
  const hostTable = (...chunks) =>
    chunks
      .map((rows) => new arrow.Table({ x: arrow.vectorFromArray(rows, new arrow.Binary()) }))
      .reduce((all, table) => all.concat(table));

  test.each(FORMATS)("of %s describes itself, also after IPC", async (format) => {
    using rows = await sampleRows(shared.device, { format, batchBytes: 6000 });
    expect(rows.batches.length).toBeGreaterThan(1);
    const onHost = await rows.toArrow();
    const metadata = JSON.parse(onHost.schema.metadata.get("colfeed.rows"));
    expect(metadata).toEqual({ version: 1, format, schema });
    for (const input of [onHost, arrow.tableToIPC(onHost)]) {
      const table = await fromArrow(input, shared);
      const reading = fromRows(table);
      table.dispose();
      await expectSample(reading);
    }
  });

  test("may be empty", async () => {
    using empty = await fromRows({ format, schema, batches: [] }, shared);
    using rows = await toRows(empty, { format });
    using table = await fromArrow(await rows.toArrow(), shared);
    await expectSample(fromRows(table), 0);
  });

  test("without metadata is described by the caller, and may be a slice", async () => {
    using whole = await fromArrow(hostTable([Buffer.of(1, 2, 3), ...encoded]), shared);
    using table = await whole.slice(1);
    await expect(fromRows(whole)).rejects.toThrow("or a table whose metadata describes rows");
    await expectSample(fromRows({ format, schema, table }));
  });

  test.each([
    [encoded.with(77, null).with(90, null), "row 277: it is null"],
    [encoded.with(0, null), "row 200: it is null"],
    [encoded.with(77, null).with(5, Buffer.alloc(8)), "row 205: it has the wrong size"],
  ])("has no null rows (%#)", async (rows, message) => {
    using table = await fromArrow(hostTable(encoded, rows), shared);
    await expect(fromRows({ format, schema, table })).rejects.toThrow(message);
  });

  test.each([
    ["{", "JSON"],
    ["null", ""],
    [JSON.stringify({ version: 2, format, schema }), "it has version 2"],
    [JSON.stringify({ version: 1, format: "avro", schema }), "format must be"],
    [JSON.stringify({ version: 1, format, schema: [{ name: "x" }] }), "unknown type"],
  ])("with damaged metadata is bad data (%#)", async (text, problem) => {
    const onHost = hostTable(encoded);
    onHost.schema.metadata.set("colfeed.rows", text);
    using table = await fromArrow(onHost, shared);
    await expect(fromRows(table)).rejects.toMatchObject({
      name: "ColfeedError",
      message: expect.stringMatching(`^the metadata colfeed.rows cannot be read: .*${problem}`),
    });
  });
});

async function expectWrongCall(call, message) {
  await expect(call).rejects.toThrow(UsageError);
  await expect(call).rejects.toThrow(message);
}

describe("a wrong call", () => {
  const [{ offsets, data }] = batches;
  const withBatch = (batch) => ({ format, schema, batches: [batches[0], batch] });

  test.each([
    [undefined, "fromRows takes"],
    [null, "fromRows takes"],
    ["rows.arrow", "fromRows takes"],
    [{ schema, batches }, "fromRows takes"],
    [{ format, schema, table: {} }, "fromRows takes"],
    [{ format: "avro", schema, batches }, 'format must be "jcudf" or "unsaferow"'],
    [{ format, batches }, "the schema must be an array"],
    [{ format, schema: [], batches }, "the schema must be an array"],
    [{ format, schema: Array(1), batches }, "the schema must be an array"],
    [{ format, schema: ["int32"], batches }, "its name must be a string"],
    [{ format, schema: [{ name: "x", type: "int" }], batches }, 'column "x": unknown type'],
    [{ format, schema: [schema[0], schema[0]], batches }, "named twice"],
    [{ format, schema, batches, device: "cpu" }, 'unknown option "device"'],
    [{ format: "jcudf", schema, sparkStream }, "holds only unsaferow"],
    [{ schema, sparkStream: 7 }, "sparkStream must be"],
    [{ schema, sparkStream: new URL("data:,") }, "sparkStream must be"],
    [withBatch(null), "batch 1: expected a buffer"],
    [withBatch({ offsets: [...offsets], data }), "batch 1: expected a buffer"],
    [withBatch({ offsets: new BigInt64Array(2), data }), "batch 1: the offsets must be 32-bit"],
    [withBatch({ offsets: Float32Array.from(offsets), data }), "the offsets must be 32-bit"],
    [withBatch({ offsets: new Uint8Array(7), data }), "batch 1: the offsets must be 32-bit"],
    [withBatch({ offsets: Int32Array.of(0), data }), "batch 1: there must be one more offset"],
  ])("of fromRows (%#)", (input, message) => expectWrongCall(fromRows(input, shared), message));

  test("with options or tables", async () => {
    using table = await tableOf(shared.device, sample);
    using noColumns = table.select([]);
    using rows = await toRows(table, { format: "jcudf" });
    await expectWrongCall(toRows({}, { format }), "toRows takes a table");
    await expectWrongCall(toRows(table), "expected an object with format");
    await expectWrongCall(toRows(table, {}), "format must be");
    await expectWrongCall(toRows(table, { format, batchBytes: 2 ** 31 }), "batchBytes must be");
    await expectWrongCall(toRows(table, { format, device: shared.device }), "unknown option");
    await expectWrongCall(toRows(noColumns, { format }), "at least one column");
    await expectWrongCall(rows.toSparkStream(), "holds only unsaferow");
    await expectWrongCall(fromRows(rows, { format }), "unknown option");
    await expectWrongCall(fromRows(rows, { device: "cpu" }), "the device option");
    await expectWrongCall(fromRows({ format, schema, table }), "one column, of the type binary");
  });

  test("with what was disposed of", async () => {
    const table = await tableOf(shared.device, sample);
    const rows = await toRows(table, { format });
    const kept = rows.batches;
    table.dispose();
    rows.dispose();
    await expectWrongCall(toRows(table, { format }), "the table was disposed");
    await expectWrongCall(fromRows({ format, schema, batches: kept }), "the buffer was disposed");
    for (const call of [fromRows, () => rows.toArrow(), () => rows.toSparkStream()]) {
      await expectWrongCall(call(rows), "the rows were disposed");
    }
  });

  test("with another device's memory", async () => {
    await using other = await openTestDevice();
    using rows = await sampleRows(other);
    using foreign = await rows.toSparkStream();
    using own = await shared.device.upload(data);
    const mixed = [{ offsets: rows.batches[0].offsets, data: own }];
    await expectWrongCall(fromRows(rows, shared), "another device");
    await expectWrongCall(fromRows({ schema, sparkStream: foreign }, shared), "another device");
    await expectWrongCall(fromRows({ format, schema, batches: mixed }), "another device");
  });
});

const CALLS = Object.entries({
  toRows: [
    (device) => tableOf(device, sample),
    (table, options) => toRows(table, { format, ...options }),
    (rows) => fromRows(rows),
  ],
  fromRows: [sampleRows, fromRows, (table) => table.slice()],
  toSparkStream: [
    sampleRows,
    (rows, options) => rows.toSparkStream(options),
    (stream) => fromRows({ schema, sparkStream: stream }),
  ],
  "fromRows of a stream": [
    (device) => device.upload(sparkStream),
    (stream, options) => fromRows({ schema, sparkStream: stream }, options),
    (table) => table.slice(),
  ],
});

describe.each(CALLS)("%s", (_, [makeInput, call, asTable]) => {
  test("waits for its stream, and keeps an input that is disposed of meanwhile", async () => {
    await using stream = shared.device.stream();
    const input = await makeInput(shared.device);
    using gate = block(shared.device, stream);
    const calling = call(input, { stream });
    input.dispose();
    using rubbish = shared.device.allocate(2 ** 20);
    await rubbish.fill(0xa5);
    expect(await isPending(calling)).toBe(true);
    gate[Symbol.dispose]();
    using result = await calling;
    await expectSample(asTable(result));
  });

  test("can be aborted before it starts, and at any later turn", async () => {
    using input = await makeInput(shared.device);
    const reason = new Error("enough");
    await expect(call(input, { signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
    for (let turns = 0; turns < 8; turns++) {
      const controller = new AbortController();
      const outcome = call(input, { signal: controller.signal }).catch((error) => error);
      for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
      controller.abort(reason);
      if ((await outcome) === reason) continue;
      using result = await outcome;
      await expectSample(asTable(result));
    }
  });

  test("frees everything when memory runs out, wherever it does", async () => {
    const memoryLimit = 2 ** 17;
    await using device = await openTestDevice({ memoryLimit, pool: false });
    const input = await makeInput(device);
    let failures = 0;
    for (let free = 0; ; free += 1024, failures++) {
      using _taken = device.allocate(memoryLimit - device.stats().device.usedBytes - free);
      const outcome = await call(input, {}).catch((error) => error);
      if (outcome instanceof OutOfMemoryError) continue;
      outcome.dispose();
      break;
    }
    input.dispose();
    expect(failures).toBeGreaterThan(3);
    expectNothingInUse(device);
  });
});

test("fromRows waits for a write to its rows on another stream", async () => {
  const { device } = shared;
  await using stream = device.stream();
  using data = device.allocate(batches[0].data.length);
  using gate = block(device, stream);
  const writing = device.copy(data, batches[0].data, { stream });
  const reading = fromRows({ format, schema, batches: [{ ...batches[0], data }] });
  expect(await isPending(reading)).toBe(true);
  gate[Symbol.dispose]();
  await Promise.all([writing, expectSample(reading)]);
});

test("the least pinned memory is enough, also for a row that is longer", async () => {
  await using device = await openTestDevice({ pinnedLimit: 2 ** 18 });
  for (const input of [longStream, scratchFile(longStream)]) {
    await expectSample(fromRows({ schema, sparkStream: input }, { device }), COPIES);
  }
  const long = { types: ["utf8"], rows: [1, 2 ** 19, 2].map((size) => [Buffer.alloc(size, "a")]) };
  const rows = referenceRows(format, long);
  for (const input of [{ sparkStream: framed(rows) }, { batches: [batchOf(rows)] }]) {
    using table = await fromRows({ format, schema: schemaOf(long.types), ...input }, { device });
    expectSameRows(await cellsOf(table), long.rows);
  }
  expectNothingInUse(device);
});
