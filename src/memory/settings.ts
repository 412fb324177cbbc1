import { availableParallelism } from "node:os";
import { clamp, GiB, KiB, MiB } from "../base/bytes.js";
import { requireInteger, requireKnownOptions, requireOneOf, UsageError } from "../base/errors.js";
import type { Backend } from "../device/backend.js";
import { hostMemoryBytes } from "../device/host-memory.js";
import type { PoolSettings } from "./pool/pool.js";

export interface PoolOptions {
  /** Taken from the system as the device opens. By default, nothing. */
  readonly initialBytes?: number;
  /** The least that the pool grows by. By default it doubles, within bounds. */
  readonly growthBytes?: number;
}

export const CUFILE_MODES = ["auto", "on", "off"] as const;
export type CuFileMode = (typeof CUFILE_MODES)[number];

export interface FileSettings {
  /** The most bytes that a worker reads or writes at a time. */
  readonly taskBytes?: number;
  /** Ranges that are at most this far apart may be read together, with the gap between them. */
  readonly mergeGapBytes?: number;
  /** Up to this size, `read` calls that are made together become one request. */
  readonly batchThreshold?: number;
  /** Up to this size, the calling thread itself reads what the system has cached. */
  readonly inlineThreshold?: number;
  /** "auto" uses cuFile only for files that it reads straight into the GPU. */
  readonly cuFile?: CuFileMode;
  /** Requests whose ranges are shorter than this on average do not use cuFile. */
  readonly cuFileThreshold?: number;
}

/** What all the threads that use a device share. */
export interface DeviceSettings {
  /** The most device memory to take, in bytes. By default, all that the device has. */
  readonly memoryLimit?: number;
  /** The most pinned memory to take, in bytes. By default, half of the host's memory. */
  readonly pinnedLimit?: number;
  /** `false` takes each buffer from the system, so that memory checkers see its bounds. */
  readonly pool?: PoolOptions | boolean;
  readonly pinnedPool?: PoolOptions | boolean;
  /** Copies of fewer bytes between pinned and device memory use a kernel, not the copy engine. */
  readonly copyKernelThreshold?: number;
  /** Worker threads. By default one a core, and at most 12 beside a GPU. */
  readonly threads?: number;
  readonly files?: FileSettings;
  /** Remember where each buffer is allocated, and warn of those that are not disposed of. */
  readonly debugLeaks?: boolean;
}

const NAMES = [
  ...["memoryLimit", "pinnedLimit", "pool", "pinnedPool"],
  ...["copyKernelThreshold", "threads", "files", "debugLeaks"],
];
const FILE_SIZES = [
  "mergeGapBytes",
  "batchThreshold",
  "inlineThreshold",
  "cuFileThreshold",
] as const;

export function checkSettings(settings: DeviceSettings, otherNames: readonly string[]): void {
  requireKnownOptions(settings, [...NAMES, ...otherNames]);
  const check = (name: string, value: number | undefined, least: number, most?: number): void => {
    if (value !== undefined) requireInteger(name, value, least, most);
  };
  check("memoryLimit", settings.memoryLimit, 1);
  check("pinnedLimit", settings.pinnedLimit, 256 * KiB);
  check("copyKernelThreshold", settings.copyKernelThreshold, 0);
  check("threads", settings.threads, 1, 1024);
  for (const name of ["pool", "pinnedPool"] as const) {
    const pool = settings[name];
    if (pool === undefined || typeof pool === "boolean") continue;
    requireKnownOptions(pool, ["initialBytes", "growthBytes"]);
    check(`${name}.initialBytes`, pool.initialBytes, 0);
    check(`${name}.growthBytes`, pool.growthBytes, 1);
  }
  requireOneOf("debugLeaks", settings.debugLeaks ?? false, [true, false]);

  const { files = {} } = settings;
  requireKnownOptions(files, ["taskBytes", "cuFile", ...FILE_SIZES]);
  check("files.taskBytes", files.taskBytes, 4 * KiB, GiB);
  for (const name of FILE_SIZES) check(`files.${name}`, files[name], 0);
  requireOneOf("files.cuFile", files.cuFile ?? "auto", CUFILE_MODES);
}

/** This many readers fill the link. More only get in the way of the thread that drives the GPU. */
const MOST_THREADS_FOR_GPU = 12;

export function threadsFor(kind: Backend["kind"], { threads }: DeviceSettings): number {
  const cores = availableParallelism();
  return threads ?? (kind === "cpu" ? cores : clamp(cores - 1, 1, MOST_THREADS_FOR_GPU));
}

/** From the sweep in docs/performance.md. */
const GPU_COPY_KERNEL_THRESHOLD = 512 * KiB;

export function copyKernelThreshold(backend: Backend, settings: DeviceSettings): number {
  if (!backend.kernelsReachPinned) return 0;
  return settings.copyKernelThreshold ?? (backend.kind === "cuda" ? GPU_COPY_KERNEL_THRESHOLD : 0);
}

export interface PoolPlan extends PoolSettings {
  readonly initialBytes: number;
}

export type PoolName = "device" | "pinned" | "records";

export function planPools(backend: Backend, settings: DeviceSettings): Record<PoolName, PoolPlan> {
  const { memoryLimit = backend.memoryBytes, pinnedLimit = hostMemoryBytes() / 2 } = settings;
  return {
    device: plan(`${backend.id} memory`, memoryLimit, [16 * MiB, 256 * MiB], settings.pool),
    // Pinning blocks the event loop, so it goes in small steps.
    pinned: plan("pinned memory", pinnedLimit, [1 * MiB, 8 * MiB], settings.pinnedPool),
    records: plan("pinned memory", Infinity, [256 * KiB, 8 * MiB]),
  };
}

function plan(
  name: string,
  limitBytes: number,
  [first, last]: readonly [number, number],
  options: PoolOptions | boolean = true,
): PoolPlan {
  const { initialBytes = 0, growthBytes } = typeof options === "boolean" ? {} : options;
  if (initialBytes > limitBytes) {
    throw new UsageError(
      `initialBytes is ${initialBytes}, over the limit of ${name}, ${limitBytes}`,
    );
  }
  // Small slabs under a small limit, or half-empty ones would use it up.
  const slab = (usual: number): number =>
    options === false ? 0 : (growthBytes ?? Math.min(usual, limitBytes / 16));
  return { name, limitBytes, initialBytes, slabBytes: [slab(first), slab(last)] };
}
