import { requireInteger, UsageError } from "../base/errors.js";
import { deferFailure } from "../base/lifetime.js";
import type { Geometry } from "../device/backend.js";
import type { DeviceName } from "../device/select.js";
import {
  type BufferTicket,
  type DeviceBuffer,
  type Memory,
  type PinnedBuffer,
  receive,
} from "./buffer.js";
import { CALL_OPTIONS, type CallOptions, type Enqueue } from "./calls.js";
import { type BatchedCopy, planBatch } from "./copy/batch.js";
import { copy, planCopy } from "./copy/copy.js";
import { DeviceStream } from "./device-stream.js";
import { placeOf } from "./handle.js";
import { MirroredArray } from "./mirror.js";
import type { Access } from "./ordering.js";
import type { Leak } from "./pool/leaks.js";
import type { PoolStats } from "./pool/pool.js";
import type { ArrayType } from "./pool/views.js";
import type { CopyStats, Runtime, SharedState } from "./runtime.js";

export interface DeviceStats {
  readonly device: PoolStats;
  readonly pinned: PoolStats;
  /** The pinned memory of colfeed's own job lists, which is outside the pinned limit. */
  readonly records: PoolStats;
  readonly copies: Readonly<CopyStats>;
}

/** Plain data that lets another thread attach to a device. */
export interface DeviceHandle {
  readonly id: DeviceName;
  /** @internal */
  readonly shared: SharedState;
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
  get id(): DeviceName {
    return this.runtime.backend.id as DeviceName;
  }

  get model(): string {
    return this.runtime.backend.model;
  }

  get threads(): number {
    return this.runtime.backend.workers.count;
  }

  get geometry(): Geometry {
    return { ...this.runtime.backend.geometry };
  }

  /** The contents are unspecified. */
  allocate(byteLength: number): DeviceBuffer {
    this.runtime.calls.requireOpen();
    return this.runtime.allocate(requireInteger("byteLength", byteLength, 0));
  }

  /** The contents are unspecified. */
  allocatePinned(byteLength: number): PinnedBuffer {
    this.runtime.calls.requireOpen();
    return this.runtime.allocatePinned(requireInteger("byteLength", byteLength, 0));
  }

  /** Both sides start as zeros. */
  mirror<T extends ArrayBufferView>(Type: ArrayType<T>, length: number): MirroredArray<T> {
    if (!Type?.BYTES_PER_ELEMENT) throw new UsageError("mirror takes a typed array's class first");
    const byteLength = requireInteger("length", length, 0) * Type.BYTES_PER_ELEMENT;
    const mirror = new MirroredArray(this.allocatePinned(byteLength), Type);
    // If this fails, so do the calls that read the array.
    deferFailure(mirror.onDevice.fill(0));
    return mirror;
  }

  /** Copies bytes into a new buffer. They must not change until the promise settles. */
  upload(source: Memory, options: CallOptions = {}): Promise<DeviceBuffer> {
    const { runtime } = this;
    let buffer: DeviceBuffer | undefined;
    const plan = (access: Access): Enqueue => {
      const from = placeOf(runtime, source);
      buffer = runtime.allocate(from.byteLength);
      return planCopy(runtime, access, buffer.span, from);
    };
    const result = (): DeviceBuffer => buffer as DeviceBuffer;
    return runtime.calls.start(options, plan, CALL_OPTIONS, result, () => buffer?.dispose());
  }

  /** Copies all of `from` to the front of `to`. They must not overlap. */
  copy(to: Memory, from: Memory, options: CallOptions = {}): Promise<void> {
    return copy(this.runtime, to, from, options);
  }

  /** Does many copies in one submission, in no order. None may write where another reads or writes. */
  copyBatch(copies: readonly BatchedCopy[], options: CallOptions = {}): Promise<void> {
    return this.runtime.calls.submit(options, (access) => planBatch(this.runtime, access, copies));
  }

  stream(): DeviceStream {
    this.runtime.calls.requireOpen();
    return new DeviceStream(this.runtime.calls, this.runtime.stream());
  }

  /** What to post to a worker thread, for `attachDevice`. */
  handle(): DeviceHandle {
    this.runtime.calls.requireOpen();
    this.runtime.member.prepareToShare();
    return { id: this.id, shared: this.runtime.shared };
  }

  /** Takes over a buffer that a thread of this device has transferred. */
  receive(ticket: BufferTicket<"device">): DeviceBuffer;
  receive(ticket: BufferTicket<"pinned">): PinnedBuffer;
  receive(ticket: BufferTicket): DeviceBuffer | PinnedBuffer;
  receive(ticket: BufferTicket): DeviceBuffer | PinnedBuffer {
    this.runtime.calls.requireOpen();
    return receive(this.runtime, ticket);
  }

  /** The pools are those of all attached threads; the copies are this thread's. */
  stats(): DeviceStats {
    const { pools, calls, copies } = this.runtime;
    if (!calls.isClosed) pools.collect();
    return {
      device: pools.device.pool.stats(),
      pinned: pools.pinned.pool.stats(),
      records: pools.records.pool.stats(),
      copies: { ...copies },
    };
  }

  /** This thread's live allocations, and where each was made. It needs `debugLeaks`. */
  leaks(): Leak[] {
    if (this.runtime.shared.settings.debugLeaks) return this.runtime.pools.leaks();
    throw new UsageError("leaks() needs a device that was opened with debugLeaks");
  }

  /** Returns the pools' unused memory to the system. */
  trim(): void {
    if (!this.runtime.calls.isClosed) this.runtime.pools.trim();
  }

  /** Stops this thread's calls and frees its buffers and tables. The last thread frees the rest. */
  dispose(): Promise<void> {
    return this.runtime.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }
}
