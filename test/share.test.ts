// The other process's side is tested in python/tests.
import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { OutOfMemoryError, readCsv, tableFromBuffers } from "#colfeed/index.js";
import { anyFile, runs } from "./support/arbitraries.js";
import { deviceName, expectNothingInUse, openTestDevice, useDevice } from "./support/device.js";
import { mixedCsv } from "./support/files.js";
import { runScript } from "./support/script.js";
import { columnsOf } from "./support/tables.js";

const shared = useDevice();
const MiB = 2 ** 20;

/** The share, and all of the memory that its handle opens. */
async function sharedWithMemory(thing) {
  using allocating = vi.spyOn(shared.device.runtime, "allocateShared");
  const sharing = thing.share();
  const memory = allocating.mock.results[0].value.slice();
  const share = await sharing;
  expect(share.description.memory.byteLength).toBe(memory.byteLength);
  const part = (range) => range && memory.slice(range.offset, range.offset + range.byteLength);
  const dispose = () => [share, memory].map((each) => each.dispose());
  return { ...JSON.parse(JSON.stringify(share)), all: memory, part, [Symbol.dispose]: dispose };
}

async function expectSharedAsItIs(table) {
  using share = await sharedWithMemory(table);
  const buffers = share.columns.map(({ name, type, values, validity, offsets }) => ({
    name,
    type,
    ...{ values: share.part(values), validity: share.part(validity), offsets: share.part(offsets) },
  }));
  using rebuilt = await tableFromBuffers(buffers, { numRows: share.numRows });
  for (const { values, validity, offsets } of buffers) {
    for (const buffer of [values, validity, offsets]) buffer?.dispose();
  }
  expect(await columnsOf(rebuilt)).toEqual(await columnsOf(table));
  expect(share.columns.map(({ nullCount }) => nullCount)).toEqual(
    table.schema.map((_, at) => table.column(at).nullCount),
  );

  const rest = await share.all.download();
  for (const { values, validity, offsets } of share.columns) {
    for (const { offset, byteLength } of [values, validity, offsets].filter(Boolean)) {
      rest.fill(0, offset, offset + byteLength);
    }
  }
  expect(Buffer.alloc(rest.length).equals(rest)).toBe(true);
}

test("a shared table has each column in one piece, and zeros around them", async () => {
  const { device } = shared;
  const check = async ({ bytes, options }, chunkBytes) => {
    const table = await readCsv(bytes, { ...options, chunkBytes, device }).catch(() =>
      fc.pre(false),
    );
    using _freed = table;
    await expectSharedAsItIs(table);
  };
  const property = fc.property(anyFile(40), fc.integer({ min: 50, max: 2000 }), check);
  await fc.assert(property, runs(60));
});

test.each([
  ["large batches", mixedCsv(40_000)],
  ["no rows", "a,b\n"],
])("a table of %s is shared", async (_name, text) => {
  using table = await readCsv(Buffer.from(text), { device: shared.device, chunkBytes: MiB });
  await expectSharedAsItIs(table);
});

test("a shared slice has none of its neighbours, and follows earlier calls", async () => {
  using whole = shared.device.allocate(3000);
  using slice = whole.slice(1001, 1006);
  void whole.fill(0xee);
  void slice.fill(7);
  using share = await sharedWithMemory(slice);
  const expected = Buffer.alloc(share.all.byteLength).fill(7, 0, 5);
  expect(share.buffer).toEqual({ offset: 0, byteLength: 5 });
  expect(expected.equals(await share.all.download())).toBe(true);
  if (share.memory.kind === "cpu")
    expect(expected.equals(readFileSync(share.memory.path))).toBe(true);
});

test("a share outlives its source, counts as used, and goes back to the system", async () => {
  const { device } = shared;
  const source = await device.upload(Uint8Array.of(1, 2));
  const { reservedBytes } = device.stats().device;
  const sharing = source.share();
  source.dispose();
  const share = await sharing;
  expect([...(await share.buffer.download())]).toEqual([1, 2]);
  expect(device.stats().device.usedBytes).toBe(share.description.memory.byteLength);
  share.dispose();
  share.dispose();
  expect(device.stats().device.reservedBytes).toBeLessThanOrEqual(reservedBytes);
  await expect(share.buffer.download()).rejects.toThrow(/disposed/);
  await expect(source.share()).rejects.toThrow(/disposed/);
});

test("a share takes the pool's idle memory, up to the limit", async () => {
  await using device = await openTestDevice({ memoryLimit: 9 * MiB });
  {
    using buffer = device.allocate(4 * MiB);
    device.allocate(4 * MiB).dispose();
    using _first = await buffer.share();
    await expect(buffer.share()).rejects.toThrow(OutOfMemoryError);
  }
  expectNothingInUse(device);
});

test("a share that is aborted leaves nothing", async () => {
  using buffer = shared.device.allocate(16 * MiB);
  const stop = new AbortController();
  const uploading = shared.device.copy(buffer, new Uint8Array(16 * MiB));
  const sharing = buffer.share({ signal: stop.signal });
  stop.abort();
  await expect(sharing).rejects.toMatchObject({ name: "AbortError" });
  await uploading;
  await expect.poll(() => shared.device.stats().device.count).toBe(1);
});

test.skipIf(deviceName !== "cpu")("a share that is forgotten lasts until its device closes", () => {
  const body = `const { existsSync } = await import("node:fs");
    const device = await openDevice(name);
    const source = await device.upload(Uint8Array.of(1));
    const { memory } = (await source.share()).description;
    source.dispose();
    let rounds = 0;
    await collectUntil(() => ++rounds > 5);
    console.log(device.stats().device.usedBytes === memory.byteLength, existsSync(memory.path));
    await device.dispose();
    console.log(existsSync(memory.path));`;
  expect(runScript(body)).toEqual({ status: 0, stdout: "true true\nfalse\n", stderr: "" });
});

test.runIf(process.env.COLFEED_TEST_LARGE)("text of over 4 GiB gets 64-bit offsets", async () => {
  const [rows, width, files] = [2 ** 20, 1000, 5];
  const options = { device: shared.device, header: false };
  using text = await shared.device.upload(
    Buffer.alloc(rows * (width + 1), `${"x".repeat(width)}\n`),
  );
  using table = await readCsv(Array(files).fill(text), options);
  using share = await sharedWithMemory(table);
  using bytes = share.part(share.columns[0].offsets);
  const offsets = new BigInt64Array((await bytes.download()).buffer);
  expect(offsets).toHaveLength(files * rows + 1);
  expect(offsets.every((offset, row) => offset === BigInt(row * width))).toBe(true);
});
