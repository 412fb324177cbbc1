import pLimit, { type LimitFunction } from "p-limit";
import { MiB } from "../base/bytes.js";
import { UsageError } from "../base/errors.js";
import type { Backend, HostSlab, KernelHandle, Priority } from "../device/backend.js";
import type { KernelModule } from "../device/kernels/module.js";
import { Stream } from "../device/stream.js";
import { Allocation, PinnedBuffer } from "./allocation.js";
import { DeviceBuffer } from "./buffer.js";
import { Pool } from "./pool.js";

export interface CallOptions {
  /** Stops the call, which rejects with the signal's reason and frees what it had allocated. */
  readonly signal?: AbortSignal;
}

export interface MemorySettings {
  /** The most device memory to take, in bytes. By default, all that the device has. */
  readonly memoryLimit?: number;
  /** `false` takes each buffer from the system, so that memory checkers see its bounds. */
  readonly pool?: boolean;
}

const PIECES_STAGED_AT_ONCE = 8;

/** What an open device owns: pools, streams, kernels and the calls in progress. */
export class Runtime {
  readonly devicePool: Pool;
  readonly pinnedPool: Pool<HostSlab>;
  /** Work that holds pinned memory waits for a turn, which bounds it however many calls there are. */
  readonly workerTurns: LimitFunction;
  readonly stagingTurns = pLimit(PIECES_STAGED_AT_ONCE);
  readonly #modules = new Map<KernelModule, Promise<Record<string, KernelHandle>>>();
  readonly #calls = new Map<AbortController, Promise<unknown>>();
  #closing: Promise<void> | undefined;

  constructor(
    readonly backend: Backend,
    { memoryLimit = backend.memoryBytes, pool = true }: MemorySettings,
  ) {
    this.devicePool = new Pool({
      name: `${backend.id} memory`,
      limitBytes: memoryLimit,
      slabBytes: pool ? [16 * MiB, 256 * MiB] : [0, 0],
      allocateSlab: (byteLength) => backend.allocate(byteLength),
    });
    this.pinnedPool = new Pool({
      name: "pinned memory",
      limitBytes: Infinity,
      // Pinning blocks the event loop, so it goes in small steps.
      slabBytes: [1 * MiB, 8 * MiB],
      allocateSlab: (byteLength) => backend.allocatePinned(byteLength),
    });
    this.workerTurns = pLimit(backend.workers.count);
  }

  get isClosed(): boolean {
    return this.#closing !== undefined;
  }

  /** The contents are unspecified. */
  allocate(byteLength: number): DeviceBuffer {
    return new DeviceBuffer(this, new Allocation(this.devicePool, byteLength), 0, byteLength);
  }

  allocatePinned(byteLength: number): PinnedBuffer {
    return new PinnedBuffer(new Allocation(this.pinnedPool, byteLength), 0, byteLength);
  }

  stream(priority: Priority = "normal"): Stream {
    return new Stream(this.backend.takeQueue(priority));
  }

  kernels<Name extends string>(module: KernelModule<Name>): Promise<Record<Name, KernelHandle>> {
    let loading = this.#modules.get(module);
    if (!loading) {
      loading = this.backend.load(module);
      this.#modules.set(module, loading);
      loading.catch(() => this.#modules.delete(module));
    }
    return loading;
  }

  /**
   * Runs a public call. Closing the device aborts the signal that `work` gets, and frees nothing
   * until `work` has ended. `work` starts at once, so it can retain what the caller passed in.
   */
  async run<T>(
    signal: AbortSignal | undefined,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    if (this.#closing) throw disposedError();
    if (signal !== undefined && !(signal instanceof AbortSignal)) {
      throw new UsageError("the signal option takes an AbortSignal");
    }
    signal?.throwIfAborted();
    const controller = new AbortController();
    const forward = (): void => controller.abort(signal?.reason);
    signal?.addEventListener("abort", forward);
    try {
      const running = work(controller.signal);
      this.#calls.set(controller, running);
      return await running;
    } finally {
      this.#calls.delete(controller);
      signal?.removeEventListener("abort", forward);
    }
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    for (const controller of this.#calls.keys()) controller.abort(disposedError());
    await Promise.allSettled([...this.#calls.values(), ...this.#modules.values()]);
    this.devicePool.close();
    this.pinnedPool.close();
    await this.backend.close();
  }
}

function disposedError(): UsageError {
  return new UsageError("the device was disposed");
}
