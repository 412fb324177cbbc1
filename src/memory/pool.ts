import { clamp, formatBytes, roundUp } from "../base/bytes.js";
import { OutOfMemoryError } from "../base/errors.js";
import type { Slab } from "../device/backend.js";

/** Allocations start and end on this boundary, so kernels may load whole aligned words. */
export const ALIGNMENT = 256;

export interface PoolStats {
  /** Held by live buffers and by work in flight. */
  readonly usedBytes: number;
  /** Taken from the system, used or not. */
  readonly reservedBytes: number;
  /** The most that `usedBytes` has been. */
  readonly peakBytes: number;
}

export interface PoolSettings<S extends Slab> {
  /** For messages: "cuda:0 memory". */
  readonly name: string;
  readonly limitBytes: number;
  /** Slabs double from the first size to the second. With [0, 0], nothing is pooled. */
  readonly slabBytes: readonly [number, number];
  allocateSlab(byteLength: number): S | undefined;
}

/** A stretch of a slab, linked to its neighbours there. */
export interface Block<S extends Slab> {
  readonly slab: S;
  readonly offset: number;
  size: number;
  previous: Block<S> | undefined;
  next: Block<S> | undefined;
}

/**
 * A best-fit allocator that merges free neighbours. It knows nothing of streams: they retain what
 * they use, so a block comes back only when it is idle, and any stream or the CPU may then reuse it.
 */
export class Pool<S extends Slab = Slab> {
  readonly #free = new Set<Block<S>>();
  readonly #slabs = new Set<S>();
  #usedBytes = 0;
  #reservedBytes = 0;
  #peakBytes = 0;

  constructor(readonly settings: PoolSettings<S>) {}

  stats(): PoolStats {
    return {
      usedBytes: this.#usedBytes,
      reservedBytes: this.#reservedBytes,
      peakBytes: this.#peakBytes,
    };
  }

  take(byteLength: number): Block<S> {
    const size = roundUp(Math.max(byteLength, 1), ALIGNMENT);
    const block = this.#bestFit(size) ?? this.#grow(size);
    this.#free.delete(block);
    if (block.size > size) {
      const { slab, offset, next } = block;
      const rest = { slab, offset: offset + size, size: block.size - size, previous: block, next };
      if (next) next.previous = rest;
      block.next = rest;
      block.size = size;
      this.#free.add(rest);
    }
    this.#usedBytes += size;
    this.#peakBytes = Math.max(this.#peakBytes, this.#usedBytes);
    return block;
  }

  give(block: Block<S>): void {
    if (!this.#slabs.has(block.slab)) return; // The pool was closed.
    this.#usedBytes -= block.size;
    if (block.next && this.#free.delete(block.next)) absorb(block, block.next);
    if (block.previous && this.#free.has(block.previous)) absorb(block.previous, block);
    else this.#free.add(block);
    if (this.settings.slabBytes[1] === 0) this.trim();
  }

  /** Returns wholly unused slabs to the system. */
  trim(): void {
    for (const block of this.#free) {
      if (block.previous || block.next) continue;
      this.#free.delete(block);
      this.#release(block.slab);
    }
  }

  /** Returns everything to the system, in use or not. */
  close(): void {
    for (const slab of this.#slabs) this.#release(slab);
    this.#free.clear();
    this.#usedBytes = 0;
  }

  #bestFit(size: number): Block<S> | undefined {
    let best: Block<S> | undefined;
    for (const block of this.#free) {
      if (block.size >= size && block.size < (best?.size ?? Infinity)) best = block;
    }
    return best;
  }

  #grow(size: number): Block<S> {
    const { name, limitBytes, slabBytes } = this.settings;
    // Small slabs under a small limit, or half-empty ones would use it up.
    const usual = Math.min(clamp(this.#reservedBytes, ...slabBytes), limitBytes / 16);
    let slab = this.#reserve(Math.max(size, roundUp(usual, ALIGNMENT)));
    if (!slab) {
      this.trim();
      slab = this.#reserve(size);
    }
    if (!slab) {
      const cause =
        this.#reservedBytes + size > limitBytes
          ? `the limit is ${formatBytes(limitBytes)}`
          : "the system has no more";
      throw new OutOfMemoryError(
        `out of ${name}: ${formatBytes(size)} more is needed, ${formatBytes(this.#usedBytes)} is in use, and ${cause}`,
      );
    }
    this.#slabs.add(slab);
    this.#reservedBytes += slab.byteLength;
    return { slab, offset: 0, size: slab.byteLength, previous: undefined, next: undefined };
  }

  #reserve(byteLength: number): S | undefined {
    if (this.#reservedBytes + byteLength > this.settings.limitBytes) return undefined;
    return this.settings.allocateSlab(byteLength);
  }

  #release(slab: S): void {
    this.#slabs.delete(slab);
    this.#reservedBytes -= slab.byteLength;
    slab.free();
  }
}

function absorb<S extends Slab>(block: Block<S>, next: Block<S>): void {
  block.size += next.size;
  block.next = next.next;
  if (next.next) next.next.previous = block;
}
