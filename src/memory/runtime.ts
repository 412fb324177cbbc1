import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import { roundUp } from "../base/bytes.js";
import { deferFailure } from "../base/lifetime.js";
import type { Backend, KernelHandle, Priority } from "../device/backend.js";
import type { KernelModule } from "../device/kernels/module.js";
import { type Member, rosterMemory } from "../device/members.js";
import { Stream } from "../device/stream.js";
import { DeviceBuffer, PinnedBuffer } from "./buffer.js";
import { Calls } from "./calls.js";
import { Gate } from "./copy/gate.js";
import { PIECES_STAGED_AT_ONCE, WINDOWS_AT_ONCE } from "./copy/plan.js";
import { LeakFinder } from "./pool/leaks.js";
import { emptyBooks, type PoolBooks, Pools } from "./pool/pools.js";
import { copyKernelThreshold, type DeviceSettings, planPools } from "./settings.js";

/** What the threads that use one device have in common. It survives structured cloning. */
export interface SharedState {
  readonly uuid: string;
  readonly settings: DeviceSettings;
  readonly roster: SharedArrayBuffer;
  readonly books: PoolBooks;
}

export function newSharedState(settings: DeviceSettings): SharedState {
  return { uuid: randomUUID(), settings, roster: rosterMemory(), books: emptyBooks() };
}

/** How many of one thread's copies went each way. */
export interface CopyStats {
  engine: number;
  kernel: number;
  /** Submissions of many copies at once. */
  batch: number;
  /** Of ordinary memory, by the calling thread. */
  staged: number;
  /** Of ordinary memory or a file, by the workers. */
  parallel: number;
}

interface Loading {
  readonly promise: Promise<Record<string, KernelHandle>>;
  kernels?: Record<string, KernelHandle>;
}

/** What one thread has of an open device: pools, streams, kernels and the calls in progress. */
export class Runtime {
  readonly pools: Pools;
  readonly calls: Calls;
  readonly copyKernelThreshold: number;
  readonly copies: CopyStats = { engine: 0, kernel: 0, batch: 0, staged: 0, parallel: 0 };
  /** Staging waits for a turn, which bounds its pinned memory however many calls there are. */
  readonly stagingTurns = pLimit(PIECES_STAGED_AT_ONCE);
  readonly windowTurns = pLimit(WINDOWS_AT_ONCE);
  readonly gate = new Gate();
  /** What is still open, such as files. It is closed with the device, last first. */
  readonly dependents = new Set<AsyncDisposable>();
  /** By their source. */
  readonly #modules = new Map<string, Loading>();
  #closing: Promise<void> | undefined;

  constructor(
    readonly backend: Backend,
    readonly shared: SharedState,
    readonly member: Member,
    warn: (message: string) => void,
  ) {
    const { settings, books } = shared;
    const leakFinder = settings.debugLeaks ? new LeakFinder(warn) : undefined;
    this.pools = new Pools(backend, member, planPools(backend, settings), books, leakFinder);
    this.calls = new Calls(backend, leakFinder);
    this.copyKernelThreshold = copyKernelThreshold(backend, settings);
  }

  /** The contents are unspecified. */
  allocate(byteLength: number): DeviceBuffer {
    return new DeviceBuffer(this, this.pools.device.allocate(byteLength));
  }

  /** An allocation of its own, of at least this size. The contents are unspecified. */
  allocateShared(byteLength: number): DeviceBuffer {
    const size = roundUp(Math.max(byteLength, 1), this.backend.sharedMemory.granularity);
    return new DeviceBuffer(this, this.pools.device.allocateShared(size));
  }

  allocatePinned(byteLength: number): PinnedBuffer {
    return new PinnedBuffer(this, this.pools.pinned.allocate(byteLength));
  }

  /** Pinned memory that no user has a view of. */
  allocateForJobs(byteLength: number): PinnedBuffer {
    return new PinnedBuffer(this, this.pools.records.allocate(byteLength));
  }

  stream(priority: Priority = "normal"): Stream {
    return new Stream(() => this.backend.queue(priority));
  }

  kernels<Name extends string>(module: KernelModule<Name>): Promise<Record<Name, KernelHandle>> {
    return this.#load(module).promise;
  }

  /** A promise only while the module is loading. */
  kernel<Name extends string>(
    module: KernelModule<Name>,
    name: Name,
  ): KernelHandle | Promise<KernelHandle> {
    const { promise, kernels } = this.#load(module);
    return kernels?.[name] ?? deferFailure(promise.then((loaded) => loaded[name] as KernelHandle));
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  #load(module: KernelModule): Loading {
    const source = module.source();
    const known = this.#modules.get(source);
    if (known) return known;
    const loading: Loading = { promise: this.backend.load(module) };
    this.#modules.set(source, loading);
    loading.promise.then(
      (kernels) => (loading.kernels = kernels),
      () => this.#modules.delete(source),
    );
    return loading;
  }

  async #close(): Promise<void> {
    await this.calls.close();
    for (const dependent of [...this.dependents].reverse()) {
      await Promise.allSettled([dependent[Symbol.asyncDispose]()]);
    }
    await Promise.allSettled(Array.from(this.#modules.values(), ({ promise }) => promise));
    try {
      this.pools.close();
    } finally {
      await this.backend.close();
    }
  }
}
