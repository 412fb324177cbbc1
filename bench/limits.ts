// What the host can do at best, measured with colfeed's own runtime and no parsing.
import { MiB } from "#colfeed/base/bytes.js";
import { type DeviceName, selectBackend } from "#colfeed/device/select.js";
import type { Region } from "#colfeed/device/stream.js";
import { openFileSource } from "#colfeed/io/file-source.js";
import { Runtime } from "#colfeed/memory/runtime.js";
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

export async function measureLimits(
  device: DeviceName,
  threads: number,
  path: string,
  runs: number,
): Promise<Limits> {
  const { backend } = await selectBackend(device, { cpu: threads, cuda: threads });
  const runtime = new Runtime(backend, {});
  const { signal } = new AbortController();
  try {
    await using stream = runtime.stream();
    await using source = await openFileSource(runtime, path, signal);
    using file = runtime.allocate(source.size);
    const reading = await time(runs, async () => void (await source.read(file, 0, signal)));

    using pinned = runtime.allocatePinned(COPY_BYTES);
    using first = runtime.allocate(COPY_BYTES);
    using second = runtime.allocate(COPY_BYTES);
    pinned.bytes.fill(1);
    const copyRate = async (to: Region, from: Region): Promise<number> => {
      const timing = await time(runs, async () => {
        stream.copy(to, from);
        return void (await stream.synchronize());
      });
      return gigabytesPerSecond(COPY_BYTES, timing);
    };
    return {
      link: await copyRate(first, pinned),
      deviceCopy: 2 * (await copyRate(second, first)),
      fileRead: gigabytesPerSecond(source.size, reading),
    };
  } finally {
    await runtime.close();
  }
}
