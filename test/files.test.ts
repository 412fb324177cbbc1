import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { freemem } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import {
  FileError,
  OutOfMemoryError,
  openFile,
  registerBuffer,
  UsageError,
} from "#colfeed/index.js";
import { run } from "./support/command.js";
import {
  deviceName,
  expectNothingInUse,
  isSanitized,
  openTestDevice,
  useDevice,
} from "./support/device.js";
import { bytesOf, memoryOf } from "./support/file-cases.js";
import { scratchFile, scratchFolder } from "./support/files.js";

const shared = useDevice();
const open = (path, options) => openFile(path, { device: shared.device, ...options });
const textOf = async (memory) => (await bytesOf(memory)).toString();
const KINDS = ["device", "pinned", "array", "shared array"];

test("ranges land one after another, in the order given", async () => {
  await using file = await open(pathToFileURL(scratchFile("0123456789")));
  const ranges = [
    { offset: 7, length: 3, name: "any" },
    { offset: 1n, length: 2n },
    { offset: 7, length: 1 },
  ];
  using result = await file.readRanges(ranges);
  expect([result.buffer.memory, ...result.offsets]).toEqual(["device", 0, 3, 5]);
  expect(await textOf(result.buffer.slice())).toBe("789127");
  const into = Buffer.from("......");
  using own = await file.readRanges({ offsets: [8, 0], lengths: 2 }, { into });
  expect([own.buffer === into, into.toString()]).toEqual([true, "8901.."]);
  using none = await file.readRanges([]);
  expect(none.buffer.byteLength).toBe(0);
});

test("a read takes the rest of the file, or as much as its buffer holds", async () => {
  const path = scratchFile("0123456789");
  await using file = await open(path);
  expect(await textOf(await file.read({ offset: 4 }))).toBe("456789");
  expect(await textOf(await file.read({ offset: 10 }))).toBe("");
  expect(await textOf(await file.read({ offset: 2, into: Buffer.alloc(3) }))).toBe("234");
  fs.appendFileSync(path, "ab");
  expect(await textOf(await file.read({ offset: 9, length: 3 }))).toBe("9ab");
  expect(file).toMatchObject({ path, mode: "r", size: 12 });
});

test.each([
  ["r+", "abcd456"],
  ["w", "abcd"],
  ["w+", "abcd"],
  ["a", "0123456abcd"],
])("writes in mode %s follow one another", async (mode, expected) => {
  const path = scratchFile("0123456");
  const file = await open(path, { mode });
  const calls = [file.write(Buffer.from("ab")), file.write(Buffer.from("cd")), file.sync()];
  await Promise.all([...calls, file.dispose()]);
  expect([fs.readFileSync(path, "utf8"), file.size]).toEqual([expected, expected.length]);
});

describe.each(KINDS)("with %s memory", (kind) => {
  const contents = randomBytes(isSanitized ? 9_000_001 : 45_000_001);

  test.each([false, true])("a large file is written and read back (direct: %s)", async (direct) => {
    await using file = await open(join(scratchFolder(), "large"), { mode: "w+", direct });
    const from = await memoryOf(shared.device, kind, contents);
    const into = await memoryOf(shared.device, kind, Buffer.alloc(contents.length));
    const seen = [];
    const onProgress = ({ doneBytes, totalBytes }) => seen.push(doneBytes / totalBytes);
    await Promise.all([
      file.write(from, { offset: 5 }),
      file.read({ offset: 5, into, onProgress }),
    ]);
    from.dispose?.();
    expect((await bytesOf(into)).equals(contents)).toBe(true);
    expect([seen.toSorted(), seen.at(-1)]).toEqual([seen, 1]);
  });

  test("large appends keep their order, and another writer's bytes", async () => {
    const path = scratchFile("old");
    await using file = await open(path, { mode: "a" });
    fs.appendFileSync(path, "other");
    const from = await memoryOf(shared.device, kind, contents);
    await Promise.all([file.write(from), file.write(Buffer.from("end"))]);
    from.dispose?.();
    const expected = Buffer.concat([Buffer.from("oldother"), contents, Buffer.from("end")]);
    expect([fs.readFileSync(path).equals(expected), file.size]).toEqual([true, expected.length]);
  });
});

test.each([false, true])("offsets pass 4 GiB (direct: %s)", async (direct) => {
  await using file = await open(join(scratchFolder(), "sparse"), { mode: "w+", direct });
  const ranges = [5 * 2 ** 30, 2 ** 32 - 2, 2 ** 31 - 1].map((offset) => ({ offset, length: 4 }));
  await file.writeRanges(Buffer.from("aaaabbbbcccc"), ranges);
  expect(fs.statSync(file.path).size).toBe(5 * 2 ** 30 + 4);
  const { buffer } = await file.readRanges(ranges.toReversed());
  expect(await textOf(buffer)).toBe("ccccbbbbaaaa");
  expect(await textOf(await file.read({ offset: 2 ** 32, length: 3 }))).toBe("bb\0");
});

const hasRoom = deviceName.startsWith("cuda") || (deviceName === "cpu" && freemem() > 10 * 2 ** 30);

test.skipIf(isSanitized || !hasRoom)("one read passes 4 GiB", async () => {
  await using device = await openTestDevice();
  await using file = await openFile(join(scratchFolder(), "sparse"), { device, mode: "w+" });
  await file.write(Buffer.from("far"), { offset: 2 ** 32 + 7 });
  using all = await file.read();
  expect(await textOf(all.slice(2 ** 32 + 6))).toBe("\0far");
});

test.runIf(process.env.COLFEED_TEST_LARGE).each(["ordinary", "pinned"])(
  "one %s array passes 4 GiB",
  async (kind) => {
    const size = 2 ** 32 + 4096;
    await using device = await openTestDevice({ pinnedLimit: 2 * size });
    using pinned = device.allocatePinned(kind === "pinned" ? size : 0);
    const array = kind === "pinned" ? pinned.bytes.fill(0) : new Uint8Array(size);
    const places = [5, 2 ** 32 + 5, size - 1];
    const take = () => places.map((at) => Atomics.exchange(array, at, 0));
    for (const [index, at] of places.entries()) array[at] = index + 1;
    await using file = await openFile(join(scratchFolder(), "large"), { device, mode: "w+" });
    await file.write(array);
    using uploaded = await device.upload(array);
    take();
    await uploaded.download({ into: array });
    expect(take()).toEqual([1, 2, 3]);
    await file.read({ into: array });
    expect(take()).toEqual([1, 2, 3]);
  },
);

test.skipIf(isSanitized).each([
  ["in order", {}],
  ["merged", { mergeGapBytes: 2 ** 20 }],
])("300,000 ranges, %s, stay within a small pinned limit", async (_, files) => {
  await using device = await openTestDevice({ pinnedLimit: 2 ** 20, files });
  const values = Uint32Array.from({ length: 2_000_000 }, (_, index) => index);
  await using file = await openFile(scratchFile(values), { device });
  const wanted = Uint32Array.from({ length: 300_000 }, (_, i) => (i * 1_234_567) % values.length);
  const { buffer } = await file.readRanges({ offsets: wanted.map((i) => 4 * i), lengths: 4 });
  expect((await bytesOf(buffer)).equals(Buffer.from(wanted.buffer))).toBe(true);
  expectNothingInUse(device);
});

describe("a file's stats", () => {
  const contents = randomBytes(200_000);

  test("count merged ranges as one call, and the gaps as waste", async () => {
    await using file = await open(scratchFile(contents));
    using _result = await file.readRanges({ offsets: [2200, 0, 1100], lengths: 1000 });
    const expected = { requests: 1, ranges: 3, bytesRead: 3200, bytesWasted: 200, cuFileBytes: 0 };
    expect(file.stats()).toMatchObject(expected);
    // The calling thread tries first, which some file systems refuse.
    expect(file.stats().systemCalls).toBeLessThanOrEqual(2);
    expect(file.transport).toEqual({ name: "buffered", reason: expect.stringMatching(/because/) });
  });

  test("count the edges of blocks under O_DIRECT", async ({ skip }) => {
    await using file = await open(scratchFile(contents), { direct: true });
    skip(file.transport.name !== "direct", file.transport.reason);
    using _result = await file.readRanges({ offsets: [199_990, 4090], lengths: 10 });
    const bytesRead = 8192 + (200_000 % 4096);
    expect(file.stats()).toMatchObject({ systemCalls: 2, bytesRead, bytesWasted: bytesRead - 20 });
  });

  test("count small reads that are made together as one request", async () => {
    await using file = await open(scratchFile(contents));
    const reads = Array.from({ length: 1000 }, (_, i) =>
      file.read({ offset: 200 * i, length: 200 }),
    );
    const parts = await Promise.all((await Promise.all(reads)).map(bytesOf));
    expect(Buffer.concat(parts).equals(contents)).toBe(true);
    expect(file.stats()).toMatchObject({ requests: 1, ranges: 1000, bytesRead: 200_000 });
    expect(file.stats().systemCalls).toBeLessThanOrEqual(2);
  });
});

test("reads of several files in turn are batched, and so are those around an overlap", async () => {
  await using first = await open(scratchFile("0123456789"));
  await using second = await open(scratchFile("abcdefghij"));
  const into = Buffer.alloc(20);
  const readTo = (at, file) => file.read({ offset: at >> 1, into: into.subarray(at, at + 1) });
  const reads = Array.from(into, (_, at) => readTo(at, at % 2 ? second : first));
  await Promise.all([...reads, readTo(19, first)]);
  expect(into.toString()).toBe("0a1b2c3d4e5f6g7h8i99");
  expect(first.stats().requests).toBeLessThan(7);
});

describe("a wrong call", () => {
  const bytes = Buffer.alloc(8);
  const range = (offset, length, bufferOffset) => ({ offset, length, bufferOffset });

  test.each([
    [(file) => file.read({ offset: -1 }), "offset must be a whole number"],
    [(file) => file.read(bytes), 'unknown option "0"'],
    [
      (file) => file.read({ length: 9, into: bytes }),
      "9 bytes at offset 0: that needs a buffer of 9",
    ],
    [(file) => file.read({ length: 1, signal: 1 }), "takes an AbortSignal"],
    [(file) => file.read({ onProgress: 1 }), "takes a function"],
    [(file) => file.readRanges(range(0, 1)), "expected an array of { offset, length }"],
    [(file) => file.readRanges([range(0, 1), null]), "range 1: expected an object"],
    [(file) => file.readRanges([range(0, 1), range(0.5, 1)]), "range 1: offset must be"],
    [(file) => file.readRanges([{ offset: 0, size: 1 }]), "range 0: length must be"],
    [(file) => file.readRanges([range(2n ** 60n, 1)]), "range 0: offset must be"],
    [(file) => file.readRanges({ offsets: [0, 1], lengths: [1] }), "as long as offsets, 2"],
    [(file) => file.readRanges([range(0, 9)], { into: bytes }), "needs a buffer of 9 bytes"],
    [
      (file) => file.readRanges([range(0, 2, 1), range(0, 2, 0)]),
      "ranges 0 and 1 write to the same",
    ],
    [
      (file) => file.writeRanges(bytes, [range(3, 2), range(0, 4)]),
      "ranges 1 and 0 write to the same",
    ],
    [(file) => file.writeRanges(bytes, [range(0, 9)]), "needs a buffer of 9 bytes"],
    [(file) => file.write("text"), "expected a buffer or a typed array"],
    [(file) => file.write(bytes, { offset: 2 ** 53 - 2 }), "must be below 2⁵³"],
    [
      (file) => open(file.path, { mode: "rw" }),
      'mode must be "r", "r+", "w", "w+" or "a", not "rw"',
    ],
    [(file) => open(file.path, { mode: "w", direct: 1 }), "direct must be true or false"],
    [(file) => open(file.path, { mode: "w", threads: 1 }), 'unknown option "threads"'],
    [() => open(3), "takes a path"],
    [() => openTestDevice({ files: { taskBytes: 1 } }), "files.taskBytes must be"],
    [() => openTestDevice({ files: { cuFile: true } }), "files.cuFile must be"],
    [() => registerBuffer(bytes), "takes a device buffer"],
  ])("%# is refused, and changes nothing", async (call, message) => {
    await using file = await open(scratchFile("0123456789"), { mode: "r+" });
    const error = await call(file).catch((thrown) => thrown);
    expect([error.constructor, error.message]).toEqual([
      UsageError,
      expect.stringContaining(message),
    ]);
    expect(fs.readFileSync(file.path, "utf8")).toBe("0123456789");
  });

  test.each([
    [
      "r",
      (file) => file.write(bytes),
      'cannot write 8 bytes at offset 0: it was opened with mode "r"',
    ],
    ["w", (file) => file.read(), 'cannot read from offset 0: it was opened with mode "w"'],
    ["a", (file) => file.write(bytes, { offset: 0 }), "writes only at the end"],
    ["a", (file) => file.writeRanges(bytes, []), "writes only at the end"],
  ])("in mode %s is refused", async (mode, call, message) => {
    await using file = await open(scratchFile("01"), { mode });
    await expect(call(file)).rejects.toThrow(message);
  });
});

describe("a fault names the file and the range", () => {
  const expectFailure = async (call, Type, message) => {
    const error = await call.catch((thrown) => thrown);
    expect([error.constructor, error.message]).toEqual([Type, message]);
    expectNothingInUse(shared.device);
    return error;
  };

  test("past the end, however far", async () => {
    await using file = await open(scratchFile("0123456789"));
    const past = (call, range) =>
      expectFailure(
        call,
        FileError,
        `${file.path}: cannot read ${range}: the file ends at offset 10`,
      );
    await past(file.read({ offset: 8, length: 3 }), "3 bytes at offset 8");
    await past(file.read({ offset: 11 }), "0 bytes at offset 11");
    await past(file.read({ length: 2 ** 50 }), `${2 ** 50} bytes at offset 0`);
    await past(
      file.readRanges({ offsets: [9, 10, 0], lengths: 1 }),
      "range 1 (1 byte at offset 10)",
    );
    expect(await textOf(await file.read({ offset: 9 }))).toBe("9");
  });

  test.each([false, true])("in a file that has shrunk (direct: %s)", async (direct) => {
    await using file = await open(scratchFile(randomBytes(3_000_000)), { direct });
    fs.truncateSync(file.path, 2_000_001);
    await expectFailure(
      file.readRanges({ offsets: [0, 1_500_000], lengths: 1_000_000 }),
      FileError,
      `${file.path}: cannot read range 1 (1000000 bytes at offset 1500000): the file has shrunk, and ends at offset 2000001`,
    );
    expect((await bytesOf(await file.read())).length).toBe(2_000_001);
  });

  test("and of reads that were batched, only its own", async () => {
    await using file = await open(scratchFile("0123456789"));
    fs.truncateSync(file.path, 5);
    const reads = [0, 7, 3, 4].map((offset) => file.read({ offset, length: 2 }));
    const outcomes = await Promise.all(
      reads.map((read) => read.then(textOf, (error) => error.message)),
    );
    const failure = (offset) =>
      expect.stringContaining(`2 bytes at offset ${offset}: the file has shrunk`);
    expect(outcomes).toEqual(["01", failure(7), "34", failure(4)]);
  });

  test("and very many that a shrinking cut off are found at once", async () => {
    await using file = await open(scratchFile(randomBytes(5000)));
    fs.truncateSync(file.path, 1000);
    const into = Buffer.alloc(5000);
    const reads = Array.from(into, (_, i) =>
      file.read({ offset: i, into: into.subarray(i, i + 1) }),
    );
    const outcomes = await Promise.allSettled(reads);
    expect(outcomes.findLastIndex(({ status }) => status === "fulfilled")).toBe(999);
    expect(outcomes.findIndex(({ status }) => status === "rejected")).toBe(1000);
    expect(file.stats().requests).toBe(2);
  });

  test.skipIf(!fs.existsSync("/dev/full")).each(KINDS)(
    "on a full disk, from %s memory",
    async (kind) => {
      await using file = await open("/dev/full", { mode: "w" });
      const from = await memoryOf(shared.device, kind, Buffer.alloc(9_000_000));
      const error = await expectFailure(
        file.write(from, { offset: 7 }).finally(() => from.dispose?.()),
        FileError,
        "/dev/full: cannot write 9000000 bytes at offset 7: no space left on device",
      );
      expect(error.cause.code).toBe("ENOSPC");
    },
  );

  test("in a closed file", async () => {
    const file = await open(scratchFile("0123456789"), { mode: "r+" });
    await Promise.all([file.dispose(), file.dispose()]);
    const closed = (call, what) =>
      expectFailure(call, UsageError, `${file.path}: cannot ${what}: the file is closed`);
    await closed(file.read({ offset: 1, length: 2 }), "read 2 bytes at offset 1");
    await closed(
      file.readRanges({ offsets: [5, 1], lengths: 2 }),
      "read 2 ranges between offsets 1 and 7",
    );
    await closed(file.write(Buffer.alloc(2)), "write 2 bytes at offset 0");
    await closed(file.sync(), "sync it");
  });

  test("or what is not a file", async () => {
    const folder = scratchFolder();
    const [missing, pipe] = [join(folder, "a\nb"), join(folder, "pipe")];
    run("mkfifo", [pipe]);
    await expectFailure(open(folder), FileError, `${folder}: cannot read: it is a directory`);
    await expectFailure(
      open(folder, { mode: "w" }),
      FileError,
      `${folder}: cannot open: it is a directory`,
    );
    await expectFailure(
      open(missing),
      FileError,
      `${folder}/a\\nb: cannot open: no such file or directory`,
    );
    await expectFailure(open(pipe), FileError, `${pipe}: cannot open: a pipe has no offsets`);
  });
});

test("a read that does not fit leaves the device usable, and a full device can still be read into", async () => {
  await using device = await openTestDevice({ memoryLimit: 2 ** 20 });
  const contents = randomBytes(2 ** 21);
  await using file = await openFile(scratchFile(contents), { device });
  await expect(file.read()).rejects.toThrow(OutOfMemoryError);
  const into = device.allocate(2 ** 20);
  await file.readRanges({ offsets: [5, 5], lengths: 2 ** 19 }, { into });
  expect((await bytesOf(into)).subarray(2 ** 19).equals(contents.subarray(5, 5 + 2 ** 19))).toBe(
    true,
  );
});

test("reads and writes make do with little pinned memory", async () => {
  await using device = await openTestDevice({ pinnedLimit: 2 ** 26, pinnedPool: false });
  using _taken = device.allocatePinned(2 ** 26 - 2 ** 20);
  const contents = randomBytes(9_000_000);
  await using file = await openFile(scratchFile(""), { device, mode: "r+" });
  await file.write(contents);
  const into = Buffer.alloc(2 * contents.length);
  await file.readRanges({ offsets: [0, 0], lengths: contents.length }, { into });
  expect(into.equals(Buffer.concat([contents, contents]))).toBe(true);
});

test("without cuFile, registering a buffer does nothing", async () => {
  await using device = await openTestDevice({ files: { cuFile: "off" } });
  using buffer = device.allocate(10);
  await using registration = await registerBuffer(buffer);
  expect(registration.isRegistered).toBe(false);
});
