import { execFileSync } from "node:child_process";
import { appendFileSync, truncateSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CsvError, FileError, OutOfMemoryError, readCsv, UsageError } from "#colfeed/index.js";
import {
  deviceName,
  expectNothingInUse,
  isSanitized,
  openTestDevice,
  useDevice,
} from "./support/device.js";
import { mixedCsv, scratchFile, scratchFolder } from "./support/files.js";
import { read } from "./support/tables.js";

const shared = useDevice();
const failureOf = (input, options) =>
  read(input, { device: shared.device, ...options }).then(
    () => expect.unreachable("the read succeeded"),
    (error) => error,
  );

describe.each([undefined, 5])("in chunks of %s", (chunkBytes) => {
  test.each([
    [
      'a,b\n1,"x\ny"\n2,"open\n3,z\n',
      'line 4: column 2 (b): the quote that opens this field is never closed: "open\\n3,z\\n',
    ],
    [
      "a,b\r\n\r\n1,2\r\n3,4,5\r\n",
      "line 4: the row has 3 fields, but the table has 2 columns (see badRows and skipRows): 3,4,5",
    ],
    [
      "a,b\r1,2\r3",
      "line 3: the row has 1 field, but the table has 2 columns (see badRows and skipRows): 3",
    ],
    [
      'a,b\n1,"x\ncaf\xe9"\n',
      'line 3: column 2 (b): byte 0xE9 is not valid UTF-8; give the encoding option, such as windows-1252: "x\\ncaf\uFFFD"',
    ],
    [
      'a,b\n1,"x\n2,"y"\n',
      'line 2: column 2 (b): a quote seems to be missing, as this field spans lines and goes on after its closing quote: "x\\n2,"y"',
    ],
    ['a,"b\n', 'line 1: column 2: the quote that opens this field is never closed: "b\\n'],
    [
      'a,b\n1\n\xff,"\n',
      "line 2: the row has 1 field, but the table has 2 columns (see badRows and skipRows): 1",
    ],
    [
      "a,b\n\x1b[31m\n",
      "line 2: the row has 1 field, but the table has 2 columns (see badRows and skipRows): \\u001b[31m",
    ],
    [
      "a\0,\0b\0\n\0",
      "line 1: it is not text in this encoding; for UTF-16, give the encoding option utf-16le or utf-16be",
    ],
    ["", "line 1: the file is empty"],
    ["\xef\xbb\xbf \n\n", "line 1: the file is empty"],
  ])("%j is refused", async (latin1, message) => {
    const path = scratchFile(Buffer.from(latin1, "latin1"));
    const error = await failureOf({ path }, { chunkBytes });
    expect(error).toBeInstanceOf(CsvError);
    expect(error).toMatchObject({ file: path, message: `${path}: ${message}` });
  });
});

test.each([
  ["a lone continuation", "80"],
  ["an overlong form", "c0af"],
  ["an overlong three-byte form", "e09fbf"],
  ["an overlong four-byte form", "f08fbfbf"],
  ["a surrogate", "eda080"],
  ["a value past U+10FFFF", "f4908080"],
  ["a character cut short", "e282"],
  ["a continuation too many", "c3a9a9"],
])("%s is not UTF-8, on either side of a word's end", async (_name, hex) => {
  for (let before = 57; before <= 62; before++) {
    const bytes = Buffer.concat([Buffer.from(`a\n${"x".repeat(before)}`), Buffer.from(hex, "hex")]);
    expect((await failureOf(bytes)).message).toMatch(/^<bytes>: line 2: .*not valid UTF-8/);
  }
});

test("a fault far into a file has its line", async () => {
  const path = scratchFile(`${mixedCsv(9000)}1,2\n${mixedCsv(9000)}`);
  expect(await failureOf({ path }, { chunkBytes: 70_000 })).toMatchObject({ line: 18_002 });
});

test("a missing file and a directory are named", async () => {
  const folder = scratchFolder();
  const missing = await failureOf({ path: join(folder, "no.csv") });
  expect(missing).toBeInstanceOf(FileError);
  expect(missing.message).toBe(`${folder}/no.csv: cannot open: no such file or directory`);
  expect((await failureOf({ path: folder })).message).toBe(
    `${folder}: cannot read: it is a directory`,
  );
});

test.each([
  ["shrinks", (path) => truncateSync(path, 100_000)],
  ["grows", (path) => appendFileSync(path, "1")],
])("a file that %s while it is read is an error", async (_how, change) => {
  const path = scratchFile(mixedCsv(9000));
  const error = await failureOf({ path }, { chunkBytes: 30_000, onProgress: () => change(path) });
  expect(error.message).toBe(`${path}: cannot read: it changed while it was being read`);
});

test.each([500, 200_000])(
  "%i rows that are transferred away while they are read are an error",
  async (rows) => {
    const bytes = new TextEncoder().encode(mixedCsv(rows));
    const onProgress = () => bytes.length && structuredClone(bytes, { transfer: [bytes.buffer] });
    expect(await failureOf(bytes, { chunkBytes: 1000, onProgress })).toBeInstanceOf(UsageError);
  },
);

test("an abort, or a throwing callback, stops the read with that reason", async () => {
  const path = scratchFile(mixedCsv(9000));
  const reason = new Error("enough");
  const controller = new AbortController();
  const options = { chunkBytes: 30_000, signal: controller.signal };
  const onProgress = () => controller.abort(reason);
  expect(await failureOf({ path }, { ...options, onProgress })).toBe(reason);
  expect(await failureOf({ path }, options)).toBe(reason);
  const throwing = () => controller.signal.throwIfAborted();
  expect(await failureOf({ path }, { chunkBytes: 30_000, onProgress: throwing })).toBe(reason);
});

test("a pipe is read, and waiting for it can be aborted", async () => {
  const path = join(scratchFolder(), "pipe");
  execFileSync("mkfifo", [path]);
  const signal = AbortSignal.timeout(50);
  expect(await failureOf({ path }, { signal })).toBe(signal.reason);
  const reading = read({ path }, { device: shared.device });
  await writeFile(path, mixedCsv(3000));
  expect((await reading)[0].values).toHaveLength(3000);
});

test("too little memory names the file and the sizes, and the device still works", async () => {
  const path = scratchFile(mixedCsv(9000));
  await using device = await openTestDevice({ memoryLimit: 300_000 });
  const error = await failureOf({ path }, { device });
  expect(error).toBeInstanceOf(OutOfMemoryError);
  expect(error.message).toMatch(
    /^\S+data.csv: line \d+: out of \S+ memory: .* the limit is 292.97 KiB$/,
  );
  expectNothingInUse(device);
  expect((await read("a\n1\n", { device }))[0].values).toEqual([1n]);
});

test("nothing leaks, whichever allocation fails", async () => {
  const { device } = shared;
  const text = `a,b\n${'1,"x"\n\n'.repeat(5)}${"long".repeat(9)},y\n`;
  for (const pool of ["device", "pinned", "records"].map(
    (name) => device.runtime.pools[name].pool,
  )) {
    const take = pool.take;
    let outcome = new OutOfMemoryError();
    for (let failAt = 0; outcome instanceof OutOfMemoryError; failAt += isSanitized ? 7 : 1) {
      let count = 0;
      pool.take = (size) => {
        if (count++ === failAt) throw new OutOfMemoryError("as planned");
        return take.call(pool, size);
      };
      outcome = await read(text, { device, chunkBytes: 16 }).catch((error) => error);
      expectNothingInUse(device);
    }
    pool.take = take;
    expect(outcome[0].values).toHaveLength(6);
  }
});

test.each([
  ["the header", "\n"],
  ["a row", "a,b\n"],
])("more than 100,000 fields in %s are refused", async (_where, before) => {
  const error = await failureOf(`${before}${",".repeat(100_000)}\n`);
  expect(error.message).toMatch(/line 2: the record has more fields than the limit of 100,000/);
});

test.skipIf(deviceName === "warps" || isSanitized)(
  "endless input past a limit is refused within a cap on memory",
  async () => {
    await using device = await openTestDevice({ memoryLimit: 2 ** 30 });
    const endless = async function* (start, filler) {
      yield start;
      for (const piece = Buffer.alloc(2 ** 22, filler); ;) yield piece;
    };
    for (const [start, filler, message] of [
      ["", "x,", /line 1: .* 100,000 columns/],
      ["a,b\n1,2\n", ",", /line 3: .* 100,000 columns/],
      ["", "x", /line 1: .* 256 MiB/],
      ['a,b\n1,2\n3,"', "x\n", /line 3: .* 256 MiB/],
    ]) {
      expect((await failureOf(endless(start, filler), { device })).message).toMatch(message);
    }
  },
);

test.skipIf(deviceName === "warps" || isSanitized)("a record over 256 MiB is refused", async () => {
  const bytes = Buffer.alloc(258 * 2 ** 20, "x");
  bytes.write("\n1,2\n", bytes.length - 5);
  for (const start of ['a,b\n1,2\n3,"', "a,b\n1,2\n3,x"]) {
    bytes.write(start);
    expect((await failureOf(bytes)).message).toMatch(/line 3: .* the limit of 256 MiB/);
  }
});

test.skipIf(deviceName === "warps" || isSanitized)(
  "so are that many blank lines in one column, in any chunks",
  async () => {
    const bytes = Buffer.alloc(270 * 2 ** 20, `${" ".repeat(1000)}\n`);
    bytes.write("a\n1\n");
    bytes.write("\n2\n", bytes.length - 3);
    for (const chunkBytes of [65 * 2 ** 20, 128 * 2 ** 20]) {
      expect((await failureOf(bytes, { chunkBytes })).message).toMatch(/line 3: .* empty rows/);
    }
  },
);

test.each([
  [{ signal: new AbortController() }, /takes an AbortSignal/],
  [{ delimiter: '"' }, /delimiter must be/],
  [{ delimiter: ";;" }, /delimiter must be/],
  [{ delimiter: "§" }, /delimiter must be/],
  [{ chunkBytes: 0 }, /chunkBytes must be/],
  [{ device: "cuda" }, /what openDevice\(\) resolves to/],
  [{ seperator: ";" }, /unknown option "seperator"/],
])("the options %j are a wrong call", async (options, message) => {
  const error = await failureOf("a\n", options);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(message);
});

test("an input of the wrong kind, or on another device, is a wrong call", async () => {
  await using other = await openTestDevice();
  using buffer = await other.upload(Buffer.from("a\n"));
  await expect(readCsv(buffer, { device: shared.device })).rejects.toThrow("another device");
  await expect(readCsv(42, { device: shared.device })).rejects.toThrow(UsageError);
});
