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

  const deviceCopy = await measureDeviceCopy(device, COPY_BYTES, runs);
  return {
    link: (await measureLink(device, COPY_BYTES, runs)).upload,
    deviceCopy,
    fileRead: gigabytesPerSecond(file.size, reading),
  };
}

/** In GB/s, counting the bytes read and the bytes written. */
export async function measureDeviceCopy(
  device: Device,
  bytes: number,
  runs: number,
): Promise<number> {
  using from = device.allocate(bytes);
  using to = device.allocate(bytes);
  await from.fill(1);
  return gigabytesPerSecond(2 * bytes, await time(runs, () => device.copy(to, from)));
}
