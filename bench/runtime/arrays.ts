import { ok } from "node:assert";
import { randomBytes } from "node:crypto";
import { formatBytes, GiB, KiB, MiB } from "#colfeed/base/bytes.js";
import { gigabytesPerSecond, time } from "#colfeed/base/timing.js";
import { addressOf } from "#colfeed/device/host-memory.js";
import { type Context, figure, printTable } from "./context.js";

const SIZES = [4 * KiB, 64 * KiB, MiB, 4 * MiB, 16 * MiB, 128 * MiB, GiB];

export async function benchArrays({ device, driver, runs, scale }: Context): Promise<void> {
  const rows = [["size", "upload", "driver", "download into", "driver", "download", "pinned up"]];
  for (const size of SIZES.filter((each) => each <= GiB * scale)) {
    const source = Buffer.alloc(size, randomBytes(Math.min(size, 1_000_003)));
    const target = Buffer.alloc(size, 1);
    using buffer = await device.upload(source);
    using pinned = device.allocatePinned(size);
    // Small copies take more runs to settle.
    const count = size < 16 * MiB ? 20 * runs : runs;
    const rate = async (work: () => unknown): Promise<string> =>
      figure(gigabytesPerSecond(size, await time(count, work)));
    const driverRate = async (to: number, from: number): Promise<string> => {
      if (!driver) return "-";
      return await rate(() => {
        driver.copy(to, from, size);
        driver.synchronize();
      });
    };

    const into = await rate(() => buffer.download({ into: target }));
    ok(source.equals(target), "the bytes that came back differ");
    rows.push([
      formatBytes(size),
      await rate(() => device.upload(source)),
      await driverRate(buffer.address, addressOf(source)),
      into,
      await driverRate(addressOf(target), buffer.address),
      await rate(() => buffer.download()),
      await rate(() => device.copy(buffer, pinned)),
    ]);
  }
  await printTable("Ordinary arrays, in GB/s", rows);
}
