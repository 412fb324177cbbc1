import { existsSync, readdirSync, readFileSync } from "node:fs";
import { messageOf } from "../../base/errors.js";
import type { Workers } from "../workers.js";
import { get } from "./checked.js";
import { DRIVER_LIBRARY, rawDriver } from "./raw.js";
import { type Gpu, LIST_GPUS } from "./tasks.js";

export interface Discovery {
  /** The newest CUDA version that the driver supports. */
  readonly cudaVersion?: string;
  readonly gpus: readonly Gpu[];
  /** Why there is no GPU in the list. */
  readonly problem?: string;
  /** The machine has a GPU, and it was not hidden on purpose. */
  readonly seemsPresent: boolean;
}

export async function discoverGpus(workers: Workers): Promise<Discovery> {
  try {
    rawDriver();
  } catch (error) {
    const problem = `the NVIDIA driver's ${DRIVER_LIBRARY} did not load (${messageOf(error)})`;
    return { gpus: [], problem, seemsPresent: hasNvidiaHardware() };
  }
  try {
    const gpus = await workers.run(LIST_GPUS, undefined);
    if (gpus.length === 0) return withoutGpus();
    const version = get("cuDriverGetVersion");
    const cudaVersion = `${Math.floor(version / 1000)}.${(version % 1000) / 10}`;
    return { cudaVersion, gpus, seemsPresent: true };
  } catch (error) {
    const problem = `the NVIDIA driver did not start: ${messageOf(error)}`;
    return { gpus: [], problem, seemsPresent: true };
  }
}

function withoutGpus(): Discovery {
  const problem = "the NVIDIA driver sees no GPU";
  const visible = process.env.CUDA_VISIBLE_DEVICES;
  if (visible === undefined) return { gpus: [], problem, seemsPresent: hasNvidiaHardware() };
  return {
    gpus: [],
    problem: `${problem} with CUDA_VISIBLE_DEVICES=${JSON.stringify(visible)}`,
    seemsPresent: visible !== "" && visible !== "-1" && hasNvidiaHardware(),
  };
}

function hasNvidiaHardware(): boolean {
  const NVIDIA_VENDOR = "0x10de";
  const DISPLAY_CLASS = "0x03";
  const bus = "/sys/bus/pci/devices";
  const starts = (device: string, file: string, prefix: string): boolean =>
    readFileSync(`${bus}/${device}/${file}`, "utf8").startsWith(prefix);
  if (existsSync("/dev/nvidiactl")) return true;
  try {
    return readdirSync(bus).some(
      (device) => starts(device, "vendor", NVIDIA_VENDOR) && starts(device, "class", DISPLAY_CLASS),
    );
  } catch {
    return false; // No PCI bus to look at.
  }
}
