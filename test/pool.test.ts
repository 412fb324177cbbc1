import { Worker } from "node:worker_threads";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { identifyThread, Ledger } from "#colfeed/base/ledger.js";
import { ascendingOrder } from "#colfeed/base/order.js";
import { OutOfMemoryError, UsageError } from "#colfeed/index.js";
import { blocksMemory } from "#colfeed/memory/pool/blocks.js";
import { Pool } from "#colfeed/memory/pool/pool.js";
import { runs } from "./support/arbitraries.js";
import { root } from "./support/command.js";
import { isSanitized, openTestDevice } from "./support/device.js";

const MiB = 2 ** 20;

/** Two threads' views of one pool, over a system that only counts. */
function fakePools({ limitBytes = Infinity, systemBytes = Infinity, entries = 4096 } = {}) {
  const slabs = new Map();
  let nextAddress = 0;
  const taken = () => [...slabs.values()].reduce((sum, bytes) => sum + bytes, 0);
  const system = {
    allocate(byteLength) {
      if (taken() + byteLength > systemBytes) return undefined;
      slabs.set(nextAddress + 256, byteLength); // Slabs touch, and must still not merge.
      nextAddress += byteLength;
      return nextAddress + 256 - byteLength;
    },
    free(address, byteLength) {
      expect(slabs.get(address)).toBe(byteLength);
      slabs.delete(address);
    },
  };
  const settings = { name: "test memory", limitBytes, slabBytes: [4096, 65_536] };
  const memory = blocksMemory(entries);
  const pools = [1, 2].map((holder) => new Pool(settings, memory, system, holder, () => {}));
  return { pool: pools[0], pools, slabs, taken };
}

test("under any use, blocks never overlap, the books balance, and all memory goes back", async () => {
  const actions = ["take", "take", "take", "give", "give", "lend", "trim", "die"];
  const steps = fc.array(fc.tuple(fc.constantFrom(...actions), fc.nat(1), fc.nat(20_000)), {
    size: "large",
  });
  const limits = fc.constantFrom(Infinity, 30_000, 200_000);
  const property = fc.property(steps, limits, (script, limitBytes) => {
    const { pools, slabs, taken } = fakePools({ limitBytes });
    let holds = [];
    for (const [action, thread, number] of script) {
      const pool = pools[thread];
      const hold = holds[number % holds.length];
      if (action === "take") {
        const size = Math.max(256, 256 * Math.ceil(number / 256));
        try {
          const entry = pool.take(number);
          holds.push({ thread, entry, address: pool.addressOf(entry), size });
        } catch (error) {
          expect(error).toBeInstanceOf(OutOfMemoryError);
          expect(taken() + size).toBeGreaterThan(limitBytes);
        }
      } else if (action === "give" && hold) {
        pools[hold.thread].give(hold.entry);
        holds = holds.filter((each) => each !== hold);
      } else if (action === "lend" && hold) {
        const loan = pools[hold.thread].lend(hold.entry);
        expect([pool.claim(loan), pool.claim(loan)]).toEqual([true, false]);
        expect(pool.addressOf(loan.entry)).toBe(hold.address);
        holds.push({ ...hold, thread, entry: loan.entry });
      } else if (action === "die") {
        pools[1 - thread].giveAllOf((holder) => holder === thread + 1);
        holds = holds.filter((each) => each.thread !== thread);
      } else if (action === "trim") {
        pool.trim();
      }

      const blocks = [...new Map(holds.map((each) => [each.address, each.size]))];
      let end = 0;
      for (const [address, size] of blocks.sort(([a], [b]) => a - b)) {
        const holdsIt = ([start, bytes]) => start <= address && address + size <= start + bytes;
        if (address < end || ![...slabs].some(holdsIt)) throw new Error(`misplaced: ${address}`);
        end = address + size;
      }
      const usedBytes = blocks.reduce((sum, [, size]) => sum + size, 0);
      expect(pool.stats()).toMatchObject({
        usedBytes,
        count: blocks.length,
        reservedBytes: taken(),
      });
      expect(taken()).toBeLessThanOrEqual(limitBytes);
    }
    for (const { thread, entry } of holds) pools[thread].give(entry);
    pools[0].trim();
    expect(slabs.size).toBe(0);
  });
  await fc.assert(property, runs(100));
});

test("freed neighbours merge, and are used again", () => {
  const { pool } = fakePools();
  const quarters = [0, 1, 2, 3].map(() => pool.take(1000));
  for (const index of [0, 2, 3, 1]) pool.give(quarters[index]);
  pool.take(4096);
  expect(pool.stats()).toEqual({ usedBytes: 4096, reservedBytes: 4096, peakBytes: 4096, count: 1 });
});

test.each([
  ["limit", { limitBytes: 10_240 }, "the limit is 10 KiB"],
  ["system", { systemBytes: 10_240 }, "the system has no more"],
])("at the end of the %s it trims, and then says how much it lacks", (_name, options, cause) => {
  const { pool } = fakePools(options);
  pool.give(pool.take(6144));
  pool.take(8192);
  const sizes = "4 KiB more is needed, 8 KiB is in use of 8 KiB reserved";
  expect(() => pool.take(4096)).toThrow(
    new OutOfMemoryError(`out of test memory: ${sizes}, and ${cause}`),
  );
});

test("too many allocations are an error that passes", () => {
  const { pool } = fakePools({ entries: 8 });
  const taken = Array.from({ length: 6 }, () => pool.take(1));
  expect(() => pool.take(1)).toThrow("cannot track more than these 6 allocations");
  pool.give(taken[5]);
  expect(pool.addressOf(pool.take(1))).toBe(256 + 5 * 256);
});

test("a thread that is terminated inside a transaction leaves the ledger as it was", async () => {
  const memory = Ledger.memoryFor(2);
  const ledger = new Ledger(memory);
  identifyThread();
  ledger.transact(() => ledger.set(0, 5));
  const script = `import("${root}dist/base/ledger.js").then(({ Ledger, identifyThread }) => {
    const { workerData, parentPort } = require("node:worker_threads");
    const ledger = new Ledger(workerData);
    identifyThread();
    ledger.transact(() => { ledger.add(0, 1); ledger.add(0, 1); parentPort.postMessage(0); for (;;); });
  })`;
  const worker = new Worker(script, { eval: true, workerData: memory });
  await new Promise((resolve) => worker.once("message", resolve));
  await worker.terminate();
  expect(ledger.transact(() => ledger.get(0))).toBe(5);
});

test("the radix sort agrees with the built-in one", async () => {
  const keys = fc.array(fc.oneof(fc.nat(9), fc.maxSafeNat()), { size: "large" });
  const property = fc.property(keys, (numbers) => {
    const expected = numbers.map((_, index) => index).sort((a, b) => numbers[a] - numbers[b]);
    expect([...ascendingOrder(Float64Array.from(numbers))]).toEqual(expected);
  });
  await fc.assert(property, runs(100));
});

describe.each([
  ["device", "allocate", "pool", "memoryLimit"],
  ["pinned", "allocatePinned", "pinnedPool", "pinnedLimit"],
])("the %s pool", (name, allocate, pool, limit) => {
  test("starts at its initial size, grows by its step, and trims", async () => {
    await using device = await openTestDevice({
      [pool]: { initialBytes: 3 * MiB, growthBytes: 2 * MiB },
    });
    const stats = () => device.stats()[name];
    expect(stats()).toEqual({ usedBytes: 0, reservedBytes: 3 * MiB, peakBytes: 0, count: 0 });
    const first = device[allocate](3 * MiB);
    using _second = device[allocate](1);
    first.dispose();
    const peakBytes = 3 * MiB + 256;
    expect(stats()).toEqual({ usedBytes: 256, reservedBytes: 5 * MiB, peakBytes, count: 1 });
    device.trim();
    expect(stats().reservedBytes).toBe(2 * MiB);
  });

  test("keeps to its limit, and the device works on", async () => {
    await using device = await openTestDevice({ [limit]: 4 * MiB });
    for (const buffer of Array.from({ length: 4 }, () => device[allocate](MiB))) buffer.dispose();
    using large = device[allocate](3 * MiB);
    expect(() => device[allocate](2 * MiB)).toThrow(OutOfMemoryError);
    expect(() => device[allocate](2 * MiB)).toThrow(/2 MiB more .* 3 MiB is in use .* is 4 MiB$/);
    await large.fill(7);
    expect((await large.download()).at(-1)).toBe(7);
  });

  test("can be turned off", async () => {
    await using device = await openTestDevice({ [pool]: false });
    device[allocate](1000).dispose();
    expect(device.stats()[name]).toMatchObject({ reservedBytes: 0, peakBytes: 1024 });
  });

  test("refuses an initial size over its limit", async () => {
    const opening = openTestDevice({ [pool]: { initialBytes: 2 * MiB }, [limit]: MiB });
    await expect(opening).rejects.toThrow(UsageError);
  });
});

// The sanitizer counts the driver's refusal as an error.
test.skipIf(isSanitized)("more than the system has is out of memory", async () => {
  await using device = await openTestDevice({ memoryLimit: 2 ** 52 });
  expect(() => device.allocate(2 ** 50)).toThrow(/the system has no more/);
  using buffer = await device.upload(Uint8Array.of(3));
  expect([...(await buffer.download())]).toEqual([3]);
});
