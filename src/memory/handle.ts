import { shown, UsageError } from "../base/errors.js";
import { addressOf } from "../device/host-memory.js";
import type { OwnedRange } from "./ordering.js";
import type { Span } from "./pool/allocation.js";
import { pinnedSpanOf } from "./pool/views.js";
import type { Runtime } from "./runtime.js";

/** One reference to a range of an allocation. */
export class Handle implements Disposable {
  readonly #byteLength: number;
  #span: Span | undefined;

  /** @internal */
  constructor(
    /** @internal */
    readonly runtime: Runtime,
    span: Span,
  ) {
    this.#byteLength = span.byteLength;
    this.#span = span;
    span.retain();
  }

  get byteLength(): number {
    return this.#byteLength;
  }

  /** @internal */
  get span(): Span {
    if (!this.#span) throw new UsageError("the buffer was disposed");
    this.#span.owner.allocator.requireOpen();
    return this.#span;
  }

  /** Where the memory is, in the address space of its device. */
  get address(): number {
    return this.span.address;
  }

  /** @internal Keeps the memory from being reused until the result is disposed. */
  retain(): Disposable {
    return this.span.retain();
  }

  /** The memory is reused once no slice refers to it and no work on it is running. */
  dispose(): void {
    this.#span?.owner[Symbol.dispose]();
    this.#span = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** A range of a caller's array, which the caller can shrink or transfer at any time. */
export class HostRange implements OwnedRange {
  readonly owner: ArrayBufferLike;
  readonly offset: number;
  readonly byteLength: number;
  readonly address: number;
  readonly #bytes: Uint8Array;

  constructor({ buffer, byteOffset, byteLength }: ArrayBufferView, address?: number) {
    this.owner = buffer;
    this.offset = byteOffset;
    this.byteLength = byteLength;
    this.#bytes =
      byteLength > 0 ? new Uint8Array(buffer, byteOffset, byteLength) : new Uint8Array();
    this.address = address ?? addressOf(this.#bytes);
  }

  get isOrdinary(): true {
    return true;
  }

  get isIntact(): boolean {
    return this.#bytes.length === this.byteLength;
  }

  get bytes(): Uint8Array {
    if (!this.isIntact) throw goneError();
    return this.#bytes;
  }

  part(start: number, byteLength: number): HostRange {
    if (!this.isIntact) throw goneError();
    const view = { buffer: this.owner, byteOffset: this.offset + start, byteLength };
    return new HostRange(view, this.address + start);
  }
}

export function goneError(): UsageError {
  return new UsageError("the array was resized or transferred while it was being copied");
}

/** Where a copy starts or ends. */
export type Place = Span | HostRange;

export function spanOf(runtime: Runtime, buffer: Handle): Span {
  if (buffer.runtime !== runtime) throw foreignError();
  return buffer.span;
}

export function placeOf(runtime: Runtime, memory: unknown): Place {
  if (memory instanceof Handle) return spanOf(runtime, memory);
  if (!ArrayBuffer.isView(memory)) {
    throw new UsageError(`expected a buffer or a typed array, not ${shown(memory)}`);
  }
  const span = pinnedSpanOf(memory);
  span?.owner.allocator.requireOpen();
  if (span && !runtime.pools.owns(span.owner.allocator)) throw foreignError();
  return span ?? new HostRange(memory);
}

export function foreignError(): UsageError {
  return new UsageError("the buffer belongs to another device; copy it through ordinary memory");
}
