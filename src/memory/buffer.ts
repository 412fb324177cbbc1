import { requireInteger, UsageError } from "../base/errors.js";
import { CALL_OPTIONS, type CallOptions, type Enqueue, type Work } from "./calls.js";
import { planCopy } from "./copy/copy.js";
import { download } from "./copy/download.js";
import { enqueueFill, type FillValue, patternOf } from "./copy/fill.js";
import { foreignError, Handle, placeOf } from "./handle.js";
import type { Access } from "./ordering.js";
import type { Span } from "./pool/allocation.js";
import type { Loan } from "./pool/pool.js";
import { type ArrayType, viewOf } from "./pool/views.js";
import type { Runtime } from "./runtime.js";
import { type BufferShare, shareBuffer } from "./share.js";

/** What can be copied from or to. */
export type Memory = DeviceBuffer | PinnedBuffer | ArrayBufferView;

export interface DownloadOptions<Target> extends CallOptions {
  /** Receives the bytes at its front, in place of a new array. */
  readonly into: Target;
}

/** A buffer on its way to another thread: plain data, to be posted there and received once. */
export interface BufferTicket<Kind extends "device" | "pinned" = "device" | "pinned"> {
  readonly memory: Kind;
  readonly byteLength: number;
  /** @internal */
  readonly device: string;
  /** @internal */
  readonly loan: Loan;
  /** @internal */
  readonly offset: number;
}

const DOWNLOAD_OPTIONS = [...CALL_OPTIONS, "into"];

/** What device and pinned buffers have in common. */
export abstract class PooledBuffer<Kind extends "device" | "pinned"> extends Handle {
  abstract get memory(): Kind;

  /** A range of the same memory, without a copy. It keeps the memory alive until it is disposed. */
  slice(start = 0, end: number = this.byteLength): this {
    requireInteger("start", start, 0, this.byteLength);
    requireInteger("end", end, start, this.byteLength);
    const Buffer = this.constructor as new (runtime: Runtime, span: Span) => this;
    return new Buffer(this.runtime, this.span.part(start, end - start));
  }

  /** Sets every byte to a number, or repeats a typed array of 1, 2, 4 or 8 bytes. */
  fill(value: FillValue, options: CallOptions = {}): Promise<void> {
    return this.runtime.calls.submit(options, (access) => {
      const { span } = this;
      const pattern = patternOf(value, span.byteLength);
      access.add(span, "write");
      return (stream) => enqueueFill(this.runtime, stream, span, pattern);
    });
  }

  /** Copies the bytes to the host. */
  download<Target extends Memory>(options: DownloadOptions<Target>): Promise<Target>;
  download(options?: CallOptions): Promise<Uint8Array>;
  download(options: Partial<DownloadOptions<Memory>> = {}): Promise<Memory> {
    const { runtime } = this;
    const into = options?.into;
    if (into === undefined) {
      const plan = (access: Access): Work<Uint8Array> => {
        const { span } = this;
        access.add(span, "read");
        return (signal) => download(runtime, span, signal);
      };
      return runtime.calls.run(options, plan, DOWNLOAD_OPTIONS);
    }
    const plan = (access: Access): Enqueue =>
      planCopy(runtime, access, placeOf(runtime, into), this.span);
    return runtime.calls.start(options, plan, DOWNLOAD_OPTIONS, () => into);
  }

  /** Resolves when the calls made so far have finished with this memory. */
  ready(options: CallOptions = {}): Promise<void> {
    return this.runtime.calls.submit(options, (access) => {
      access.add(this.span, "wait");
      return () => {};
    });
  }

  /** Disposes of this buffer. Once its work is complete, another thread can receive it. */
  transfer(options: CallOptions = {}): Promise<BufferTicket<Kind>> {
    const { runtime, memory, byteLength } = this;
    return runtime.calls.run(options, (access) => {
      const { owner, offset } = this.span;
      access.add(this.span, "wait");
      this.dispose();
      return async () => {
        const loan = owner.allocator.lend(owner);
        return { memory, byteLength, device: runtime.shared.uuid, loan, offset };
      };
    });
  }
}

/** Bytes in a device's memory. */
export class DeviceBuffer extends PooledBuffer<"device"> {
  get memory(): "device" {
    return "device";
  }

  /** Copies the bytes, on their device, into memory that another process can open. */
  share(options: CallOptions = {}): Promise<BufferShare> {
    return shareBuffer(this, options);
  }
}

/** Host memory that the device copies to and from at full speed. */
export class PinnedBuffer extends PooledBuffer<"pinned"> {
  get memory(): "pinned" {
    return "pinned";
  }

  get bytes(): Uint8Array {
    return viewOf(this.span, Uint8Array);
  }

  /** The memory as a typed array, which is valid until the buffer is disposed of. */
  as<T>(Type: ArrayType<T>): T {
    return viewOf(this.span, Type);
  }
}

export function receive(runtime: Runtime, ticket: BufferTicket): DeviceBuffer | PinnedBuffer {
  if (!ticket?.loan || !["device", "pinned"].includes(ticket.memory)) {
    throw new UsageError("receive takes what a buffer's transfer() resolves to");
  }
  if (ticket.device !== runtime.shared.uuid) throw foreignError();
  const offset = requireInteger("the ticket's offset", ticket.offset, 0);
  const byteLength = requireInteger("the ticket's byteLength", ticket.byteLength, 0);
  const span = runtime.pools[ticket.memory].claim(ticket.loan, offset, byteLength);
  if (!span) throw new UsageError("the buffer was received already, or its ticket was changed");
  return span.isPinned ? new PinnedBuffer(runtime, span) : new DeviceBuffer(runtime, span);
}
