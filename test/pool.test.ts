import fc from "fast-check";
import { expect, test } from "vitest";
import { OutOfMemoryError } from "#colfeed/index.js";
import { Pool } from "#colfeed/memory/pool.js";

function fakePool(limitBytes, systemBytes = Infinity) {
  const system = { taken: 0, nextAddress: 0 };
  const allocateSlab = (byteLength) => {
    if (system.taken + byteLength > systemBytes) return undefined;
    system.taken += byteLength;
    system.nextAddress += 2 ** 24;
    return { address: system.nextAddress, byteLength, free: () => (system.taken -= byteLength) };
  };
  const pool = new Pool({
    name: "test memory",
    limitBytes,
    slabBytes: [4096, 65_536],
    allocateSlab,
  });
  return { pool, system };
}

test("blocks never overlap, and all memory merges and goes back", () => {
  const steps = fc.array(fc.tuple(fc.boolean(), fc.nat(20_000)), { size: "large" });
  const property = fc.property(steps, (script) => {
    const { pool, system } = fakePool(Infinity);
    const live = [];
    for (const [frees, number] of script) {
      if (frees && live.length > 0) pool.give(live.splice(number % live.length, 1)[0]);
      else live.push(Object.assign(pool.take(number), { wanted: number }));
    }
    const start = (block) => block.slab.address + block.offset;
    let end = 0;
    for (const block of live.toSorted((a, b) => start(a) - start(b))) {
      expect(start(block)).toBeGreaterThanOrEqual(end);
      expect(block.offset + block.wanted).toBeLessThanOrEqual(block.slab.byteLength);
      end = start(block) + block.wanted;
    }
    for (const block of live) pool.give(block);
    pool.trim();
    expect({ ...pool.stats(), system: system.taken }).toMatchObject({
      usedBytes: 0,
      reservedBytes: 0,
      system: 0,
    });
  });
  fc.assert(property, { seed: 1 });
});

test("freed memory is used again", () => {
  const { pool } = fakePool(Infinity);
  for (let i = 0; i < 100; i++) pool.give(pool.take(1000));
  expect(pool.stats()).toEqual({ usedBytes: 0, reservedBytes: 4096, peakBytes: 1024 });
});

test.each([
  ["limit", fakePool(10_240), "the limit is 10 KiB"],
  ["system", fakePool(Infinity, 10_240), "the system has no more"],
])("at the end of the %s it trims, and then says how much it lacks", (_name, { pool }, cause) => {
  pool.give(pool.take(6144));
  pool.take(8192);
  expect(() => pool.take(4096)).toThrow(
    new OutOfMemoryError(`out of test memory: 4 KiB more is needed, 8 KiB is in use, and ${cause}`),
  );
});
