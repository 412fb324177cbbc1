import { randomBytes, randomInt } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readCsv } from "#colfeed/index.js";
import { runs } from "./support/arbitraries.js";
import { isSanitized, openTestDevice, useDevice } from "./support/device.js";

const MiB = 2 ** 20;
const shared = useDevice();
const isSame = (a, b) => Buffer.compare(a, b) === 0;

/** Each makes memory that holds `bytes`, and gives a range of it and a way to read all of it. */
const KINDS = {
  device: async (device, scope, bytes) => buffer(scope, scope.use(await device.upload(bytes))),
  pinned: (device, scope, bytes) => buffer(scope, pinnedWith(device, scope, bytes)),
  "pinned view": (device, scope, bytes) => array(pinnedWith(device, scope, bytes).bytes),
  array: (_device, _scope, bytes) => array(new Uint8Array(bytes)),
  "shared array": (_device, _scope, bytes) => {
    const copy = new Uint8Array(new SharedArrayBuffer(bytes.length));
    copy.set(bytes);
    return array(copy);
  },
};
const buffer = (scope, whole) => ({
  range: (start, end) => scope.use(whole.slice(start, end)),
  read: () => whole.download(),
});
const array = (whole) => ({ range: (start, end) => whole.subarray(start, end), read: () => whole });

function pinnedWith(device, scope, bytes) {
  const pinned = scope.use(device.allocatePinned(bytes.length));
  pinned.bytes.set(bytes);
  return pinned;
}

const DIRECTIONS = Object.keys(KINDS)
  .flatMap((from) => Object.keys(KINDS).map((to) => [from, to]))
  .filter((pair) => !pair.every((kind) => kind.endsWith("array")));

async function expectCopy(device, fromKind, toKind, size) {
  using scope = new DisposableStack();
  const [before, source] = [randomBytes(size + 20), randomBytes(size + 20)];
  const [to, from] = [
    await KINDS[toKind](device, scope, before),
    await KINDS[fromKind](device, scope, source),
  ];
  const [toStart, fromStart] = [randomInt(10), randomInt(10)];
  await device.copy(to.range(toStart, size + 20), from.range(fromStart, fromStart + size));
  before.set(source.subarray(fromStart, fromStart + size), toStart);
  expect(isSame(await to.read(), before), `${size} from ${fromStart} to ${toStart}`).toBe(true);
}

describe("copy", () => {
  test.each(DIRECTIONS)("%s to %s changes those bytes and no others", async (from, to) => {
    for (const size of [0, 1, 1000, 700_001, 9_000_001])
      await expectCopy(shared.device, from, to, size);
  });

  test("under the threshold it takes the kernel, and else the engine", async () => {
    await using device = await openTestDevice({ copyKernelThreshold: 300_000 });
    for (const size of [1, 7, 8, 9, 255, 256, 257, 4099, 299_999]) {
      await expectCopy(device, "pinned", "device", size);
      await expectCopy(device, "device", "pinned", size);
    }
    using pinned = device.allocatePinned(300_000);
    using target = device.allocate(300_000);
    const { engine, kernel } = device.stats().copies;
    await device.copy(target, pinned);
    await device.copy(target, pinned.bytes.subarray(1));
    expect(device.stats().copies).toMatchObject({ engine: engine + 1, kernel: kernel + 1 });
  });

  test("any typed array will do, and download can fill one", async () => {
    using values = await shared.device.upload(Float64Array.of(1.5, -2));
    const into = new Float64Array(3).fill(9);
    expect(await values.download({ into })).toBe(into);
    expect([...into]).toEqual([1.5, -2, 9]);
  });

  test("any number at once take little pinned memory", async () => {
    await using device = await openTestDevice();
    const bytes = randomBytes(MiB + 1);
    const roundTrip = async () => {
      using copy = await device.upload(bytes);
      return bytes.equals(await copy.download());
    };
    expect(await Promise.all(Array.from({ length: 80 }, roundTrip))).not.toContain(false);
    expect(device.stats().pinned.peakBytes).toBeLessThanOrEqual(16 * MiB);
  });

  test("staging fits what a small pinned limit leaves", async () => {
    await using device = await openTestDevice({ pinnedLimit: MiB });
    using _most = device.allocatePinned(MiB - 140_000);
    for (const size of [2_000_000, 9_000_000]) {
      await expectCopy(device, "array", "device", size);
      await expectCopy(device, "device", "array", size);
    }
    expect(device.stats().pinned.reservedBytes).toBeLessThanOrEqual(MiB);
  });

  describe.each([1000, 64 * MiB])("of %i bytes", (size) => {
    const copies = {
      upload: (target, bytes, options) => shared.device.copy(target, bytes, options),
      download: (source, into, options) => source.download({ into, ...options }),
    };

    test.each(["upload", "download"])("a shrunk array fails its %s, with no crash", async (way) => {
      using target = shared.device.allocate(size);
      const memory = new ArrayBuffer(size, { maxByteLength: size });
      const calls = [target.fill(1), copies[way](target, new Uint8Array(memory))];
      memory.resize(0);
      await expect(Promise.all(calls)).rejects.toThrow("resized or transferred");
    });

    test.each(["upload", "download"])("an abort stops the %s", async (way) => {
      using target = shared.device.allocate(size);
      const controller = new AbortController();
      const { signal } = controller;
      const calls = [target.fill(1), copies[way](target, new Uint8Array(size), { signal })];
      controller.abort(new Error("enough"));
      await expect(Promise.all(calls)).rejects.toThrow("enough");
      await target.fill(0); // The abort did not wait for the first fill.
    });
  });

  test("nothing is written to an array once it has been transferred", async () => {
    using source = shared.device.allocate(256 * MiB);
    await source.fill(1);
    const into = new Uint8Array(source.byteLength);
    const downloading = source.download({ into }).catch((error) => error.message);
    while (into[0] === 0) await setImmediate();
    const moved = structuredClone(into, { transfer: [into.buffer] });
    const pages = () => Uint8Array.from({ length: 4096 }, (_, page) => moved[page * 2 ** 16]);
    const written = Buffer.from(pages());
    expect(await downloading).toMatch("resized or transferred");
    expect(written.equals(pages())).toBe(true);
  });
});

describe("copyBatch", () => {
  test.each(DIRECTIONS)("%s to %s, in any order and of any size", async (fromKind, toKind) => {
    using scope = new DisposableStack();
    const sizes = [...Array.from({ length: 300 }, () => randomInt(40)), 8192, 20_001, 600_000];
    const [before, source] = [randomBytes(700_000), randomBytes(700_000)];
    const target = await KINDS[toKind](shared.device, scope, before);
    const from = (await KINDS[fromKind](shared.device, scope, source)).range(0, 700_000);
    const to = target.range(0, 700_000);
    let end = 0;
    const copies = sizes.map((byteLength) => {
      const [toOffset, fromOffset] = [end + randomInt(3), randomInt(90_000)];
      end = toOffset + byteLength;
      before.set(source.subarray(fromOffset, fromOffset + byteLength), toOffset);
      return { to, toOffset, from, fromOffset, byteLength };
    });
    await shared.device.copyBatch(copies.sort((a, b) => a.fromOffset - b.fromOffset));
    expect(isSame(await target.read(), before)).toBe(true);
  });

  test("ten thousand are one submission", async () => {
    const { device } = shared;
    const count = isSanitized ? 500 : 10_000;
    using from = device.allocatePinned(4 * count);
    using to = device.allocate(4 * count);
    from.as(Uint32Array).set(Array.from({ length: count }, (_, index) => index));
    const { batch } = device.stats().copies;
    await device.copyBatch(
      Array.from({ length: count }, (_, index) => {
        return {
          to,
          from,
          toOffset: 4 * (count - 1 - index),
          fromOffset: 4 * index,
          byteLength: 4,
        };
      }),
    );
    expect(device.stats().copies.batch).toBe(batch + 1);
    const into = await to.download({ into: new Uint32Array(count) });
    expect(into.reverse()).toEqual(from.as(Uint32Array));
  });

  test("overlapping writes are found however they lie", async () => {
    using to = shared.device.allocate(4000);
    using from = shared.device.allocate(100);
    const ranges = fc.array(fc.record({ toOffset: fc.nat(3900), byteLength: fc.nat(100) }));
    const property = fc.property(ranges, async (list) => {
      const written = list.flatMap(({ toOffset, byteLength }) => {
        return Array.from({ length: byteLength }, (_, at) => toOffset + at);
      });
      const copying = shared.device.copyBatch(list.map((range) => ({ to, from, ...range })));
      if (new Set(written).size === written.length) await copying;
      else await expect(copying).rejects.toThrow("write to the same bytes");
    });
    await fc.assert(property, runs(500));
  });

  test("it needs no device memory", async () => {
    await using device = await openTestDevice({ memoryLimit: 256 });
    using to = await device.upload(new Uint8Array(256));
    await device.copyBatch(
      [1, 2].map((value) => ({ to, toOffset: value, from: Uint8Array.of(value) })),
    );
    expect([...(await to.download()).subarray(0, 4)]).toEqual([0, 1, 2, 0]);
  });

  test("one batch can mix directions, and move bytes within a buffer", async () => {
    using data = await shared.device.upload(Uint8Array.of(1, 2, 3, 4, 5, 6));
    const taken = new Uint8Array(2);
    await shared.device.copyBatch([
      { to: data, from: data, fromOffset: 2, byteLength: 2 },
      { to: taken, from: data, fromOffset: 2, byteLength: 2 },
      { to: data, toOffset: 4, from: Uint8Array.of(8, 9) },
    ]);
    await shared.device.copyBatch([]);
    expect([...(await data.download()), ...taken]).toEqual([3, 4, 3, 4, 8, 9, 3, 4]);
  });

  test.each([
    [{ toOffset: 3, fromOffset: 12, byteLength: 1 }, "copies 0 and 1 write to the same bytes"],
    [{ toOffset: 11, fromOffset: 14, byteLength: 1 }, "copy 1 writes to bytes that copy 0 reads"],
    [{ toOffset: 15, fromOffset: 12, byteLength: 2 }, "copy 1: byteLength must be"],
    [{ fromOffset: -1 }, "copy 1: fromOffset must be"],
    [{ length: 1 }, 'copy 1: unknown option "length"'],
    [{ to: undefined }, "copy 1: expected a buffer or a typed array"],
  ])("%j is refused before anything is copied", async (second, message) => {
    const bytes = randomBytes(16);
    using data = await shared.device.upload(bytes);
    const copies = [{ fromOffset: 8, byteLength: 4 }, second].map((copy) => {
      return { to: data, from: data, ...copy };
    });
    await expect(shared.device.copyBatch(copies)).rejects.toThrow(message);
    expect(bytes.equals(await data.download())).toBe(true);
  });
});

describe.each(["allocate", "allocatePinned"])("fill after %s", (allocate) => {
  test.each([
    [200, 1],
    [Uint16Array.of(0x1234), 2],
    [Float32Array.of(-1.5), 4],
    [BigInt64Array.of(0x0102030405060708n), 8],
  ])("repeats %o at any alignment", async (value, size) => {
    const pattern = size === 1 ? Uint8Array.of(value) : new Uint8Array(value.buffer);
    for (const [start, count] of [
      [0, 0],
      [1, 1],
      [3, 2],
      [8, 9],
      [5, 70_001],
    ]) {
      using whole = shared.device[allocate](start + count * size + 9);
      using part = whole.slice(start, start + count * size);
      await Promise.all([whole.fill(7), part.fill(value)]);
      const expected = Buffer.alloc(whole.byteLength, 7).fill(pattern, start, start + count * size);
      expect(expected.equals(await whole.download())).toBe(true);
    }
  });
});

test("a mirrored array starts as zeros, and moves on request", async () => {
  using mirror = shared.device.mirror(Int16Array, 3);
  mirror.host[0] = 5;
  expect([...(await mirror.download())]).toEqual([0, 0, 0]);
  mirror.host.set([1, -2, 3]);
  await mirror.upload();
  expect([...(await mirror.onDevice.download({ into: new Int16Array(3) }))]).toEqual([1, -2, 3]);
});

test("CSV can be read from pinned memory", async () => {
  using pinned = shared.device.allocatePinned(8);
  pinned.bytes.set(Buffer.from("a\n1\n2\n3\n"));
  using whole = await readCsv(pinned, { chunkBytes: 3 });
  using front = await readCsv(pinned.bytes.subarray(0, 4), { device: shared.device });
  expect([whole.numRows, front.numRows]).toEqual([3, 1]);
});
