// The copy engine against the copy kernel, over sizes, thresholds and numbers of threads.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { formatBytes, KiB, MiB } from "#colfeed/base/bytes.js";
import { median } from "#colfeed/base/timing.js";
import type { Device } from "#colfeed/index.js";
import { type Context, figure, printTable } from "./context.js";
import type { Trial } from "./sweep-worker.js";

const SIZES = [256, 4 * KiB, 64 * KiB, 256 * KiB, MiB, 4 * MiB];
const THRESHOLDS = [0, KiB, 16 * KiB, 128 * KiB, 512 * KiB, 2 * MiB, 8 * MiB];
const THREADS = [1, 2, 4, 8, 16];
const TRIAL_MS = 100;
const LARGE_BYTES = 64 * MiB;

/** Keeps two large copies queued in each direction. `moved` counts their bytes. */
class Traffic implements AsyncDisposable {
  moved = 0;
  #isOn = true;
  readonly #loops: Promise<void>[];

  constructor(device: Device, byteLength: number) {
    this.#loops = [true, true, false, false].map(async (isUpload) => {
      using pinned = device.allocatePinned(byteLength);
      using buffer = device.allocate(byteLength);
      while (this.#isOn) {
        await (isUpload ? device.copy(buffer, pinned) : device.copy(pinned, buffer));
        this.moved += byteLength;
      }
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isOn = false;
    await Promise.all(this.#loops);
  }
}

export async function benchSweep({ device, scale }: Context): Promise<void> {
  const counts = THREADS.filter((count) => count <= Math.max(2, 16 * scale));
  const workerData = { handle: device.handle(), most: Math.max(...SIZES) };
  const workers = Array.from(
    { length: Math.max(...counts) },
    () => new Worker(new URL("sweep-worker.js", import.meta.url), { workerData }),
  );
  const micros = async (count: number, sizes: number[], threshold: number): Promise<string> => {
    const trial: Trial = { sizes, threshold, ms: TRIAL_MS * scale };
    const replies = workers.slice(0, count).map((worker) => {
      worker.postMessage(trial);
      return once(worker, "message");
    });
    return figure(median((await Promise.all(replies)).flat(2)));
  };
  const threadsHeader = counts.map((count) => `${count} threads`);
  const bySize = async (title: string): Promise<void> => {
    const rows = [["size", ...threadsHeader]];
    for (const size of SIZES) {
      const row = [formatBytes(size)];
      for (const count of counts) {
        row.push(`${await micros(count, [size], 0)} / ${await micros(count, [size], Infinity)}`);
      }
      rows.push(row);
    }
    await printTable(`Microseconds a copy, by the engine / the kernel, ${title}`, rows);
  };

  for (const threshold of [0, Infinity]) await micros(workers.length, SIZES, threshold); // Warms up.
  await bySize("on an idle link");
  {
    await using traffic = new Traffic(device, Math.ceil(LARGE_BYTES * scale));
    await bySize("with large copies in flight");
    const rows = [["threshold", ...threadsHeader]];
    for (const threshold of THRESHOLDS) {
      const row = [formatBytes(threshold)];
      for (const count of counts) {
        const [moved, start] = [traffic.moved, performance.now()];
        const small = await micros(count, SIZES, threshold);
        row.push(
          `${small} / ${figure((traffic.moved - moved) / (performance.now() - start) / 1e6)}`,
        );
      }
      rows.push(row);
    }
    await printTable("All the sizes in turn: microseconds a copy / GB/s of the large copies", rows);
  }
  await Promise.all(workers.map((worker) => worker.terminate()));
}
