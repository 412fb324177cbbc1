// One of the sweep's threads: it makes small copies, one after another, and reports their times.
import { parentPort, workerData } from "node:worker_threads";
import { attachDevice } from "#colfeed/index.js";
import { internalsOf } from "./context.js";

export interface Trial {
  readonly sizes: readonly number[];
  readonly threshold: number;
  readonly ms: number;
}

const device = await attachDevice(workerData.handle);
const [pinned, buffer] = [device.allocatePinned(workerData.most), device.allocate(workerData.most)];

async function run({ sizes, threshold, ms }: Trial): Promise<number[]> {
  // Opening a device for each threshold would take most of the time.
  Object.assign(internalsOf(device), { copyKernelThreshold: threshold });
  const samples: number[] = [];
  const end = performance.now() + ms;
  do {
    const start = performance.now();
    for (const size of sizes) {
      using onHost = pinned.slice(0, size);
      using onDevice = buffer.slice(0, size);
      await device.copy(onDevice, onHost);
      await device.copy(onHost, onDevice);
    }
    samples.push((1000 * (performance.now() - start)) / (2 * sizes.length));
  } while (performance.now() < end);
  return samples;
}

parentPort?.on("message", async (trial: Trial) => parentPort?.postMessage(await run(trial)));
