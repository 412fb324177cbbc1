import { randomBytes } from "node:crypto";
import { readdirSync, readlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { openFile, UsageError } from "#colfeed/index.js";
import { openTestDevice, useDevice } from "./support/device.js";
import { bytesOf } from "./support/file-cases.js";
import { scratchFile } from "./support/files.js";
import { block, isPending } from "./support/streams.js";

const shared = useDevice();
const open = (contents, mode = "r+") =>
  openFile(scratchFile(contents), { device: shared.device, mode });
const textOf = async (memory) => (await bytesOf(memory)).toString();

test("reads and writes on a stream wait for its earlier work, and hold its later work back", async () => {
  await using file = await open("0123456789");
  await using other = await openFile(file.path, { device: shared.device });
  await using stream = shared.device.stream();
  using marker = shared.device.allocate(1);
  using gate = block(shared.device, stream);
  const into = Buffer.from("....");
  file.write(Buffer.from("abcd"), { offset: 8, stream });
  const reads = [10, 8].map((offset, i) =>
    other.read({ offset, into: into.subarray(2 * i, 2 * i + 2), stream }),
  );
  const later = marker.fill(1, { stream }).then(() => into.toString());
  expect(await isPending(Promise.race([...reads, later]))).toBe(true);
  expect(await textOf(await other.read())).toBe("0123456789");
  gate[Symbol.dispose]();
  expect(await later).toBe("cdab");
});

test("an event follows small reads that have not started yet", async () => {
  await using file = await open("0123456789");
  await using stream = shared.device.stream();
  const [first, second] = [new Uint8Array(1), new Uint8Array(1)];
  file.read({ offset: 1, into: first, stream });
  file.read({ offset: 2, into: second, stream });
  await stream.synchronize();
  expect(String.fromCharCode(...first, ...second)).toBe("12");
});

test("calls on the same memory or the same bytes of a file keep their order without a stream", async () => {
  await using file = await open("0123456789");
  const buffer = shared.device.allocate(4);
  using back = buffer.slice(2);
  await Promise.all([
    file.read({ offset: 0, into: buffer }),
    file.read({ offset: 8, into: back }),
    file.write(buffer, { offset: 5 }),
    back.fill(120),
    file.writeRanges(back, [{ offset: 0, length: 1 }]),
    file.read({ offset: 0, length: 1, into: buffer }),
  ]);
  expect([await textOf(buffer), await textOf(await file.read())]).toEqual(["x1xx", "x123401899"]);
});

test("what uses the bytes of a failed read fails too", async () => {
  await using file = await open("0123");
  using buffer = shared.device.allocate(8);
  const outcomes = await Promise.allSettled([file.read({ into: buffer }), buffer.download()]);
  expect(outcomes.map(({ reason }) => reason?.name)).toEqual(["FileError", "FileError"]);
});

test("a write that fails takes those that follow it along, and a retry takes its place", async () => {
  await using file = await open("");
  const controller = new AbortController();
  const write = (text, options) => file.write(Buffer.from(text), options);
  const calls = [write("aa"), write("bb", { signal: controller.signal }), write("cc")];
  controller.abort("enough");
  const reasons = (await Promise.allSettled(calls)).map(({ reason }) => reason);
  expect(reasons).toEqual([undefined, "enough", "enough"]);
  await write("BB");
  expect(await textOf(await file.read())).toBe("aaBB");
});

test("a write that fails between two small reads does not fail them", async () => {
  await using file = await open("0123456789");
  const controller = new AbortController();
  const writing = file.write(Buffer.from("x"), { offset: 5, signal: controller.signal });
  const reads = [0, 9].map((offset) => file.read({ offset, length: 1 }).then(textOf));
  controller.abort();
  await Promise.allSettled([writing]);
  expect(await Promise.all(reads)).toEqual(["0", "9"]);
});

test("a buffer and the file can be disposed of while their calls are waiting", async () => {
  const file = await open("0123456789");
  const [buffer, array] = [shared.device.allocate(2), Buffer.alloc(2)];
  const kept = buffer.slice();
  const calls = [file.read({ offset: 3, into: buffer }), file.read({ offset: 5, into: array })];
  buffer.dispose();
  await file.dispose();
  await Promise.all(calls);
  expect((await textOf(kept)) + array).toBe("3456");
});

test("an abort rejects reads that are waiting, batched or not", async () => {
  await using file = await open("0123456789");
  await using stream = shared.device.stream();
  using _gate = block(shared.device, stream);
  const controller = new AbortController();
  const options = { stream, signal: controller.signal };
  const calls = [1, 2, undefined].map((length) => file.read({ length, ...options }));
  controller.abort("enough");
  expect((await Promise.allSettled(calls)).map(({ reason }) => reason)).toEqual(
    Array(3).fill("enough"),
  );
});

test.each(["read", "write"])(
  "an array that is transferred during a %s is an error",
  async (verb) => {
    const array = new Uint8Array(randomBytes(30_000_000));
    await using file = await open(array);
    const call = verb === "read" ? file.read({ into: array }) : file.write(array);
    await null;
    structuredClone(array, { transfer: [array.buffer] });
    await expect(call).rejects.toThrow(UsageError);
  },
);

test.skipIf(process.platform !== "linux")("disposing of the device closes its files", async () => {
  const device = await openTestDevice();
  const file = await openFile(scratchFile(randomBytes(9_000_000)), { device, direct: true });
  const linkOf = (fd) => {
    try {
      return readlinkSync(`/proc/self/fd/${fd}`);
    } catch {
      return undefined;
    }
  };
  const isOpen = () => readdirSync("/proc/self/fd").map(linkOf).includes(file.path);
  expect(isOpen()).toBe(true);
  const reading = expect(file.read()).rejects.toThrow("the device was disposed");
  await device.dispose();
  await reading;
  expect(isOpen()).toBe(false);
  await file.dispose();
});
