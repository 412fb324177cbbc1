import { randomInt } from "node:crypto";
import { clamp, formatBytes, roundUp } from "../../base/bytes.js";
import { OutOfMemoryError } from "../../base/errors.js";
import { Ledger } from "../../base/ledger.js";
import type { SystemMemory } from "../../device/backend.js";
import { Blocks, type Entry, type Extent, type Slab } from "./blocks.js";

/** Allocations start and end on this boundary, so kernels may load whole aligned words. */
export const ALIGNMENT = 256;

export interface PoolStats {
  /** Held by live buffers and by work in flight. */
  readonly usedBytes: number;
  /** Taken from the system, used or not. */
  readonly reservedBytes: number;
  /** The most that `usedBytes` has been. */
  readonly peakBytes: number;
  /** How many allocations make up `usedBytes`. */
  readonly count: number;
}

export interface PoolSettings {
  /** For messages: "cuda:0 memory". */
  readonly name: string;
  readonly limitBytes: number;
  /** Slabs double from the first size to the second. With [0, 0], nothing is pooled. */
  readonly slabBytes: readonly [number, number];
}

/** A hold on a block that belongs to no thread until one claims it. */
export interface Loan {
  readonly entry: Entry;
  readonly secret: number;
}

/**
 * One thread's use of a pool that all of a device's threads share. It knows nothing of streams:
 * they retain what they use, so a block comes back only when it is idle, and any stream or the CPU
 * may then reuse it.
 */
export class Pool {
  readonly #ledger: Ledger;
  readonly #blocks: Blocks;

  constructor(
    readonly settings: PoolSettings,
    memory: SharedArrayBuffer,
    private readonly system: SystemMemory,
    /** This thread's member id. */
    private readonly holder: number,
    /** Gives back what is no longer needed, before the pool grows. */
    private readonly collect: () => void,
    private readonly sharedSystem: SystemMemory = system,
  ) {
    this.#ledger = new Ledger(memory);
    this.#blocks = new Blocks(this.#ledger);
  }

  stats(): PoolStats {
    return this.#ledger.transact(() => this.#blocks.totals());
  }

  addressOf(held: Entry): number {
    return this.#blocks.addressOf(held);
  }

  slabOf(held: Entry): Extent {
    return this.#blocks.slabOf(held);
  }

  take(byteLength: number): Entry {
    const size = roundUp(Math.max(byteLength, 1), ALIGNMENT);
    return this.#tryTaking(size, 0) || this.#takeFromNewSlab(size);
  }

  /** A whole slab that another process can open. It goes back to the system, never to the pool. */
  takeShared(byteLength: number): Entry {
    const tryTaking = (): Entry => {
      this.#requireRoom();
      const fits = this.#blocks.totals().reservedBytes + byteLength <= this.settings.limitBytes;
      const address = fits ? this.sharedSystem.allocate(byteLength) : undefined;
      return address ? this.#blocks.takeShared({ address, byteLength }, this.holder) : 0;
    };
    let block = this.#ledger.transact(tryTaking);
    if (block) return block;
    this.collect();
    this.trim();
    block = this.#ledger.transact(tryTaking);
    if (block) return block;
    throw this.#shortage(byteLength);
  }

  give(held: Entry): void {
    const slab = this.#ledger.transact(() => {
      const block = this.#blocks.give(held);
      if (!block) return undefined;
      const isPooled = this.settings.slabBytes[1] > 0 && !this.#blocks.isShared(block);
      return isPooled ? undefined : this.#blocks.removeSlab(block);
    });
    if (slab) this.#free(slab);
  }

  /** Takes memory from the system ahead of need, in one slab. */
  reserve(byteLength: number): void {
    if (byteLength === 0) return;
    if (!this.#ledger.transact(() => this.#addSlab(byteLength))) throw this.#shortage(byteLength);
  }

  lend(held: Entry): Loan {
    const secret = -randomInt(1, 2 ** 47);
    return this.#ledger.transact(() => {
      this.#requireRoom();
      return { entry: this.#blocks.lend(held, secret), secret };
    });
  }

  /** Only the first claim succeeds, and only if the block has this many bytes. */
  claim({ entry, secret }: Loan, byteLength = 0): boolean {
    return this.#ledger.transact(() => {
      if (!(secret < 0) || this.#blocks.holderOf(entry) !== secret) return false;
      if (this.#blocks.sizeOf(entry) < byteLength) return false;
      this.#blocks.setHolder(entry, this.holder);
      return true;
    });
  }

  /** Gives back everything that these holders hold. */
  giveAllOf(isGone: (holder: number) => boolean): void {
    for (const entry of this.#blocks.entries()) {
      const adopt = (): boolean => {
        const holder = this.#blocks.holderOf(entry);
        if (holder === 0 || !isGone(holder)) return false;
        this.#blocks.setHolder(entry, this.holder);
        return true;
      };
      if (this.#ledger.transact(adopt)) this.give(entry);
    }
  }

  /** Returns wholly unused slabs to the system. */
  trim(): void {
    for (const entry of this.#blocks.entries()) {
      const slab = this.#ledger.transact(() => this.#blocks.removeSlab(entry));
      // Freeing can wait for the whole GPU, so other threads must not wait for it.
      if (slab) this.#free(slab);
    }
  }

  #free({ address, byteLength, isShared }: Slab): void {
    (isShared ? this.sharedSystem : this.system).free(address, byteLength);
  }

  #takeFromNewSlab(size: number): Entry {
    this.collect();
    const usual = clamp(this.stats().reservedBytes, ...this.settings.slabBytes);
    let block = this.#tryTaking(size, Math.max(size, roundUp(usual, ALIGNMENT)));
    if (block) return block;
    this.trim();
    block = this.#tryTaking(size, size);
    if (block) return block;
    throw this.#shortage(size);
  }

  #tryTaking(size: number, newSlabBytes: number): Entry {
    return this.#ledger.transact(() => {
      this.#requireRoom();
      const block = this.#blocks.take(size, this.holder);
      if (block || newSlabBytes === 0) return block;
      const room = this.settings.limitBytes - this.#blocks.totals().reservedBytes;
      const slabBytes = Math.min(newSlabBytes, Math.floor(room / ALIGNMENT) * ALIGNMENT);
      const hasGrown = slabBytes >= size && this.#addSlab(slabBytes);
      return hasGrown ? this.#blocks.take(size, this.holder) : 0;
    });
  }

  #addSlab(byteLength: number): boolean {
    const address = this.system.allocate(byteLength);
    if (address !== undefined) this.#blocks.addSlab({ address, byteLength });
    return address !== undefined;
  }

  #requireRoom(): void {
    if (this.#blocks.hasRoom) return;
    const { count } = this.#blocks.totals();
    throw new OutOfMemoryError(
      `out of ${this.settings.name}: it cannot track more than these ${count} allocations; use slices of larger ones`,
    );
  }

  #shortage(size: number): OutOfMemoryError {
    const { name, limitBytes } = this.settings;
    const { usedBytes, reservedBytes } = this.stats();
    const cause =
      reservedBytes + size > limitBytes
        ? `the limit is ${formatBytes(limitBytes)}`
        : "the system has no more";
    return new OutOfMemoryError(
      `out of ${name}: ${formatBytes(size)} more is needed, ${formatBytes(usedBytes)} is in use of ${formatBytes(reservedBytes)} reserved, and ${cause}`,
    );
  }
}
