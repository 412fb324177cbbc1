import { ok } from "node:assert";
import { randomFillSync, randomInt } from "node:crypto";
import { time } from "#colfeed/base/timing.js";
import { type Context, figure, printTable } from "./context.js";

const SHAPES = [
  [10_000, 1000],
  [100, 1000],
  [100_000, 64],
  [1000, 100_000],
] as const;

/** Unaligned and in no order, with a gap after each. */
function scattered(count: number, byteLength: number): number[] {
  const starts = Array.from(
    { length: count },
    (_, i) => 4 * i * byteLength + randomInt(byteLength),
  );
  return starts
    .map((start) => ({ start, rank: Math.random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ start }) => start);
}

export async function benchBatch({ device, driver, runs, scale }: Context): Promise<void> {
  const rows = [["copies", "copyBatch", "driver loop", "ratio", "copy loop", "from an array"]];
  for (const [fullCount, byteLength] of SHAPES) {
    const count = Math.ceil(fullCount * scale);
    using from = device.allocatePinned(4 * count * byteLength);
    using to = device.allocate(from.byteLength);
    const ordinary = randomFillSync(Buffer.alloc(from.byteLength));
    from.bytes.set(ordinary);
    const toOffsets = scattered(count, byteLength);
    const copies = scattered(count, byteLength).map((fromOffset, index) => {
      return { to, toOffset: toOffsets[index] as number, from, fromOffset, byteLength };
    });

    const batch = await time(5 * runs, () => device.copyBatch(copies));
    const result = await to.download();
    for (const { toOffset, fromOffset } of copies) {
      const expected = ordinary.subarray(fromOffset, fromOffset + byteLength);
      ok(expected.equals(result.subarray(toOffset, toOffset + byteLength)), "a copy went wrong");
    }

    const [toAddress, fromAddress] = [to.address, from.address];
    const loop =
      driver &&
      (await time(runs, () => {
        for (const { toOffset, fromOffset } of copies) {
          driver.copy(toAddress + toOffset, fromAddress + fromOffset, byteLength);
        }
        driver.synchronize();
      }));
    const ownLoop = await time(1, async () => {
      await using stream = device.stream();
      for (const { toOffset, fromOffset } of copies) {
        using target = to.slice(toOffset);
        using source = from.slice(fromOffset, fromOffset + byteLength);
        void device.copy(target, source, { stream });
      }
      await stream.synchronize();
    });
    const fromArray = copies.map((copy) => ({ ...copy, from: ordinary }));
    rows.push([
      `${count} of ${byteLength} bytes`,
      figure(batch.medianMs),
      figure(loop?.medianMs),
      figure(loop && loop.medianMs / batch.medianMs),
      figure(ownLoop.medianMs),
      figure((await time(runs, () => device.copyBatch(fromArray))).medianMs),
    ]);
  }
  await printTable("Scattered copies from pinned memory to the device, in milliseconds", rows);
}
