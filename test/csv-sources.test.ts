// gzip, streams and lists of files, whole and in batches.
import { createReadStream, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { FileError, readCsv, readCsvBatches } from "#colfeed/index.js";
import {
  deviceName,
  expectNothingInUse,
  isSanitized,
  openTestDevice,
  useDevice,
} from "./support/device.js";
import { mixedCsv, scratchFile, scratchFolder } from "./support/files.js";
import { batchedOutcomeOf, outcomeOf, read, reportOf } from "./support/tables.js";

const shared = useDevice();
const isSlow = deviceName === "warps" || isSanitized;
const on = (options) => ({ device: shared.device, ...options });
/** Its last row changes a type, so that it must be read twice. */
const LATE_CHANGE = `${mixedCsv(2000)}0.5,1,2024-03-15,x,true\n`;

function* inPieces(text, size) {
  for (let at = 0; at < text.length; at += size) yield text.slice(at, at + size);
}

async function* inOneBuffer(bytes) {
  const buffer = Buffer.alloc(4096);
  for (const piece of inPieces(bytes, buffer.length)) yield buffer.subarray(0, piece.copy(buffer));
}

test("a character may lie across two strings", async () => {
  const [{ values }] = await read(Readable.from(inPieces("a\n😀😀\n", 3)), on());
  expect(values).toEqual(["😀😀"]);
});

test.each([
  ["a gzip file", (bytes) => ({ path: scratchFile(gzipSync(bytes)) })],
  [
    "gzip in two members",
    (bytes) =>
      Buffer.concat([bytes.subarray(0, 999), bytes.subarray(999)].map((part) => gzipSync(part))),
  ],
  ["a Node stream", (bytes) => Readable.from(inPieces(bytes, 777))],
  ["a stream of strings", (bytes) => Readable.from(inPieces(String(bytes), 777))],
  ["a web stream of gzip", (bytes) => new Blob([gzipSync(bytes)]).stream()],
  ["a generator that refills one buffer", (bytes) => inOneBuffer(bytes)],
  ["a list of one", (bytes) => [bytes]],
])("%s gives the table of its bytes", async (_name, inputOf) => {
  const bytes = Buffer.from(LATE_CHANGE);
  const expected = await outcomeOf(bytes, on());
  expect(expected.columns[0].type).toBe("float64");
  expect(await outcomeOf(inputOf(bytes), on({ chunkBytes: 20_000 }))).toEqual(expected);
});

test.skipIf(isSlow)("a long stream is read again from a file without a name", async () => {
  const folder = scratchFolder();
  vi.stubEnv("TMPDIR", folder);
  onTestFinished(() => vi.unstubAllEnvs());
  const rows = 400_000;
  const stream = () =>
    Readable.from(inPieces(`n,t\n${`7,${"x".repeat(99)}\n`.repeat(rows)}0.5,y\n`, 1e6));
  const onProgress = () => expect(readdirSync(folder).length).toBeLessThan(2);
  using table = await readCsv(stream(), on({ onProgress }));
  expect((await table.stats())[0]).toMatchObject({
    type: "float64",
    count: rows + 1,
    min: 0.5,
    max: 7,
  });
  expect(readdirSync(folder)).toEqual([]);
  vi.stubEnv("TMPDIR", join(folder, "missing"));
  await expect(readCsv(stream(), on())).rejects.toThrow("cannot keep a copy of <stream>");
});

test.each([
  ["cut gzip", () => gzipSync(LATE_CHANGE).subarray(0, 3000), {}, "the gzip data is damaged"],
  [
    "the wrong encoding",
    () => Uint8Array.of(0x61, 0x0a, 0x81),
    { encoding: "shift_jis" },
    "not valid shift_jis",
  ],
  [
    "a failing stream",
    () => createReadStream("/no/such.csv"),
    {},
    "<stream>: cannot read: no such",
  ],
])("%s is a FileError", async (_name, inputOf, options, message) => {
  const error = await readCsv(inputOf(), on(options)).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(FileError);
  expect(error.message).toContain(message);
});

test.each([0, 5000])(
  "a stream that stalls after %i rows can be aborted, and is closed",
  async (rows) => {
    const stream = new PassThrough();
    stream.write(mixedCsv(rows));
    const signal = AbortSignal.timeout(300);
    await expect(readCsv(stream, on({ signal, chunkBytes: 50_000 }))).rejects.toThrow("timeout");
    expect(stream.destroyed).toBe(true);
  },
);

describe("a list of files", () => {
  const files = () => [
    scratchFile("id,day,x\n1,01/02/2024,5\n", "first.csv"),
    scratchFile(gzipSync("Second part\nday;id;extra\n13/02/2024;2,5;yes\n"), "second.csv"),
  ];

  test("is matched by name, and typed over all", async () => {
    const { columns, notes } = await reportOf(files(), on());
    expect(columns).toEqual([
      { name: "id", type: "float64", values: [1, 2.5] },
      { name: "day", type: "date32", values: [19754, 19766] },
      { name: "x", type: "int64", values: [5n, null] },
      { name: "extra", type: "utf8", values: [null, "yes"] },
    ]);
    expect(notes.join("\n")).toMatch(
      /first.csv: it lacks 1 column.*extra\n.*second.csv: line 1: skipped.*\n.*: x$/,
    );
    expect(await batchedOutcomeOf(files(), on())).toEqual(await outcomeOf(files(), on()));
  });

  test("names the file that has the fault", async () => {
    const paths = [...files(), scratchFile("id,x\n1,2\n3\n", "third.csv")];
    await expect(readCsv(paths, on())).rejects.toThrow("third.csv: line 3");
    expect((await read(paths, on({ maxRows: 3 })))[0].values).toEqual([1, 2.5, 1]);
  });

  test("must not change between its readings", async () => {
    const paths = files();
    const onProgress = () => writeFileSync(paths[1], "day,id\n2024-01-01,3\n");
    await expect(readCsv(paths, on({ onProgress }))).rejects.toThrow("changed while");
  });
});

describe("batches", () => {
  test("of a file have the types that its last row calls for", async () => {
    const input = { path: scratchFile(LATE_CHANGE) };
    const seen = [];
    const options = on({ chunkBytes: 9000, onProgress: (progress) => seen.push(progress) });
    expect(await batchedOutcomeOf(input, options)).toEqual(await outcomeOf(input, on()));
    const done = seen.map(({ doneBytes }) => doneBytes);
    expect(done).toEqual(done.toSorted((a, b) => a - b));
    expect(seen.at(-1)).toEqual({ doneBytes: LATE_CHANGE.length, totalBytes: LATE_CHANGE.length });
  });

  test("of a header are one empty table", async () => {
    expect(await batchedOutcomeOf("a,b\n", on())).toEqual(await outcomeOf("a,b\n", on()));
  });

  test.each([
    [
      "2.75",
      "int64, which the first rows suggest; give the type float64 in the types option: 2.75",
    ],
    ["007", "int64, which the first rows suggest; give the type utf8 in the types option: 007"],
  ])("of a stream stop at a later %s, and say which type to give", async (last, message) => {
    const stream = Readable.from(["n\n", "7\n".repeat(12_000), last]);
    let rows = 0;
    const reading = async () => {
      for await (using batch of readCsvBatches(stream, on({ chunkBytes: 5000 })))
        rows += batch.numRows;
    };
    await expect(reading()).rejects.toThrow(
      `line 12002: column 1 (n): the value does not fit ${message}`,
    );
    expect(rows).toBeGreaterThan(5000);
  });

  test("of a stream are read only as fast as they are taken, and leaving closes it", async () => {
    let pulled = 0;
    const endless = function* () {
      yield "n\n";
      for (; ; pulled++) yield "7\n".repeat(5000);
    };
    const stream = Readable.from(endless(), { highWaterMark: 1 });
    for await (using _batch of readCsvBatches(stream, on({ chunkBytes: 20_000 }))) {
      await setTimeout(100);
      break;
    }
    expect(pulled).toBeLessThan(20);
    expect(stream.destroyed).toBe(true);
  });

  test.skipIf(isSlow)("need far less memory than their table", async () => {
    await using device = await openTestDevice({ memoryLimit: 8 * 2 ** 20 });
    const path = scratchFile(`a,b\n${"1,2\n".repeat(5e6)}`);
    let rows = 0;
    for await (using batch of readCsvBatches(path, { device })) rows += batch.numRows;
    expect(rows).toBe(5e6);
    expectNothingInUse(device);
  });

  test("end with the abort's reason, or when their device is disposed of", async () => {
    const path = scratchFile(mixedCsv(500));
    const controller = new AbortController();
    const aborted = readCsvBatches(path, on({ chunkBytes: 3000, signal: controller.signal }));
    (await aborted.next()).value.dispose();
    controller.abort(new Error("enough"));
    await vi.waitFor(() => expectNothingInUse(shared.device));
    await expect(aborted.next()).rejects.toThrow("enough");

    const device = await openTestDevice();
    const orphaned = readCsvBatches(path, { device, chunkBytes: 3000 });
    await orphaned.next();
    await device.dispose();
    await expect(orphaned.next()).rejects.toThrow("disposed");
  });

  test("have all their notes at the end", async () => {
    const text = Buffer.from(`a,b\n${"1,2\n".repeat(2000)}3\n4,oops\n`);
    const batches = readCsvBatches(text, on({ chunkBytes: 3000, badRows: "skip" }));
    for await (const batch of batches) batch.dispose();
    expect(batches.notes).toEqual((await reportOf(text, on({ badRows: "skip" }))).notes);
    expect([batches.notes.length, batches.skippedRows]).toEqual([2, 1]);
  });
});
