// What the host can do at best, measured with colfeed's own runtime and no parsing.
import { MiB } from "#colfeed/base/bytes.js";
import type { Device, Memory } from "#colfeed/index.js";
import { openFileSource } from "#colfeed/io/file-source.js";
import { runtimeOf } from "#colfeed/memory/open.js";
import type { Runtime } from "#colfeed/memory/runtime.js";
import { gigabytesPerSecond, time } from "./timing.js";

/** In GB/s. */
export interface Limits {
  /** Pinned memory to the device. */
  readonly link: number;
  /** Within the device, counting the bytes read and those written. */
  readonly deviceCopy: number;
  /** The cached file to the device. */
  readonly fileRead: number;
}

const COPY_BYTES = 512 * MiB;

export async function measureLimits(device: Device, path: string, runs: number): Promise<Limits> {
  const { signal } = new AbortController();
  await using source = await openFileSource(runtimeOf(device) as Runtime, path, signal);
  using file = device.allocate(source.size);
  const reading = await time(runs, () => source.read(file, 0, signal));

  using pinned = device.allocatePinned(COPY_BYTES);
  using first = device.allocate(COPY_BYTES);
  using second = device.allocate(COPY_BYTES);
  pinned.bytes.fill(1);
  const copyRate = async (to: Memory, from: Memory): Promise<number> =>
    gigabytesPerSecond(COPY_BYTES, await time(runs, () => device.copy(to, from)));
  return {
    link: await copyRate(first, pinned),
    deviceCopy: 2 * (await copyRate(second, first)),
    fileRead: gigabytesPerSecond(source.size, reading),
  };
}
