import { requireInteger, UsageError } from "../base/errors.js";
import type { HostSlab, Slab } from "../device/backend.js";
import type { Region } from "../device/stream.js";
import type { Block, Pool } from "./pool.js";

/** A pool's block, which goes back when the last reference to it does. */
export class Allocation<S extends Slab = Slab> {
  readonly block: Block<S>;
  readonly address: number;
  #references = 0;

  constructor(
    private readonly pool: Pool<S>,
    byteLength: number,
  ) {
    this.block = pool.take(byteLength);
    this.address = this.block.slab.address + this.block.offset;
  }

  addReference(): void {
    this.#references++;
  }

  dropReference(): void {
    if (--this.#references === 0) this.pool.give(this.block);
  }
}

/** One reference to a range of an allocation. */
export class PooledMemory<S extends Slab = Slab> implements Region, Disposable {
  #allocation: Allocation<S> | undefined;

  /** @internal */
  constructor(
    allocation: Allocation<S>,
    /** @internal */
    readonly offset: number,
    readonly byteLength: number,
  ) {
    this.#allocation = allocation;
    allocation.addReference();
  }

  /** @internal */
  get allocation(): Allocation<S> {
    if (!this.#allocation) throw new UsageError("the buffer was disposed");
    return this.#allocation;
  }

  /** Where the memory is, in the address space of its device. */
  get address(): number {
    return this.allocation.address + this.offset;
  }

  /** Keeps the memory from being reused until the result is disposed. */
  retain(): Disposable {
    return new PooledMemory(this.allocation, this.offset, this.byteLength);
  }

  /** The memory is reused once no slice refers to it and no work on it is running. */
  dispose(): void {
    this.#allocation?.dropReference();
    this.#allocation = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  protected checkRange(start: number, end: number): void {
    requireInteger("start", start, 0, this.byteLength);
    requireInteger("end", end, start, this.byteLength);
  }
}

/** Host memory that the device copies to and from at full speed. */
export class PinnedBuffer extends PooledMemory<HostSlab> {
  get bytes(): Uint8Array {
    const { block } = this.allocation;
    const start = block.offset + this.offset;
    return block.slab.bytes.subarray(start, start + this.byteLength);
  }

  get words(): Uint32Array {
    const { buffer, byteOffset, byteLength } = this.bytes;
    return new Uint32Array(buffer, byteOffset, byteLength / 4);
  }

  slice(start: number, end: number): PinnedBuffer {
    this.checkRange(start, end);
    return new PinnedBuffer(this.allocation, this.offset + start, end - start);
  }
}
