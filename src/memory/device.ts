import { availableParallelism } from "node:os";
import { isUint8Array } from "node:util/types";
import { clamp } from "../base/bytes.js";
import { requireInteger, requireKnownOptions, UsageError } from "../base/errors.js";
import { type DeviceName, parseDeviceName, selectBackend } from "../device/select.js";
import type { DeviceBuffer } from "./buffer.js";
import { HostBytes } from "./host-bytes.js";
import type { PoolStats } from "./pool.js";
import { type CallOptions, type MemorySettings, Runtime } from "./runtime.js";

export interface DeviceOptions extends MemorySettings {
  /** Worker threads. By default one a core, and at most 12 beside a GPU. */
  readonly threads?: number;
  /** Hears that a GPU is present but unusable. By default this is a process warning. */
  readonly onWarning?: (message: string) => void;
}

export interface DeviceStats {
  readonly device: PoolStats;
  readonly pinned: PoolStats;
}

/** A GPU or the CPU, with its own memory pools, streams and worker threads. */
export class Device implements AsyncDisposable {
  /** @internal */
  constructor(
    /** @internal */
    readonly runtime: Runtime,
  ) {}

  get kind(): "cpu" | "cuda" {
    return this.runtime.backend.kind;
  }

  /** The name that opens this device: "cpu" or "cuda:0". */
  get id(): string {
    return this.runtime.backend.id;
  }

  get model(): string {
    return this.runtime.backend.model;
  }

  get threads(): number {
    return this.runtime.backend.workers.count;
  }

  /** Copies bytes to the device. They must not change until the promise settles. */
  upload(bytes: Uint8Array, options: CallOptions = {}): Promise<DeviceBuffer> {
    return this.runtime.run(options.signal, async (signal) => {
      if (!isUint8Array(bytes)) throw new UsageError("upload takes a Uint8Array");
      using buffer = this.runtime.allocate(bytes.length);
      await using host = new HostBytes(this.runtime, bytes);
      await host.upload(buffer, 0, signal);
      return buffer.slice();
    });
  }

  stats(): DeviceStats {
    return { device: this.runtime.devicePool.stats(), pinned: this.runtime.pinnedPool.stats() };
  }

  /** Returns the pools' unused memory to the system. */
  trim(): void {
    this.runtime.devicePool.trim();
    this.runtime.pinnedPool.trim();
  }

  /** Stops the calls in progress and frees everything, tables and buffers included. */
  dispose(): Promise<void> {
    return this.runtime.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }
}

/** This many readers fill the link. More only get in the way of the thread that drives the GPU. */
const MOST_THREADS_FOR_GPU = 12;

/** Opens a device. "auto" takes a GPU if there is one, and else the CPU. */
export async function openDevice(
  name: DeviceName = "auto",
  options: DeviceOptions = {},
): Promise<Device> {
  requireKnownOptions(options, ["memoryLimit", "threads", "pool", "onWarning"]);
  const { memoryLimit, threads, onWarning = emitWarning } = options;
  if (memoryLimit !== undefined) {
    requireInteger("memoryLimit", memoryLimit, 1, Number.MAX_SAFE_INTEGER);
  }
  if (threads !== undefined) requireInteger("threads", threads, 1, 1024);
  const cores = availableParallelism();
  const { backend, warning } = await selectBackend(parseDeviceName(name), {
    cpu: threads ?? cores,
    cuda: threads ?? clamp(cores - 1, 1, MOST_THREADS_FOR_GPU),
  });
  if (warning) onWarning(warning);
  return new Device(new Runtime(backend, options));
}

function emitWarning(message: string): void {
  process.emitWarning(message, "ColfeedWarning");
}

let shared: Promise<Device> | undefined;

/** The device of calls that name none. It is opened with "auto", and again if it was disposed of. */
export async function defaultDevice(): Promise<Device> {
  shared ??= openDevice();
  const opening = shared;
  const device = await opening;
  if (!device.runtime.isClosed) return device;
  if (shared === opening) shared = undefined;
  return defaultDevice();
}
