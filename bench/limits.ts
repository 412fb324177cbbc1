// What the host can do at best, measured with colfeed's own runtime and no parsing.
import { MiB } from "#colfeed/base/bytes.js";
import { gigabytesPerSecond, time } from "#colfeed/base/timing.js";
import { type Device, openFile } from "#colfeed/index.js";
import { measureLink } from "#colfeed/io/rates.js";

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
  await using file = await openFile(path, { device });
  using into = device.allocate(file.size);
  const reading = await time(runs, async () => void (await file.read({ into })));

  using first = device.allocate(COPY_BYTES);
  using second = device.allocate(COPY_BYTES);
  await first.fill(1);
  const copying = await time(runs, () => device.copy(second, first));
  return {
    link: (await measureLink(device, COPY_BYTES, runs)).upload,
    deviceCopy: 2 * gigabytesPerSecond(COPY_BYTES, copying),
    fileRead: gigabytesPerSecond(file.size, reading),
  };
}
