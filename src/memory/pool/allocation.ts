import { disposedError } from "../../device/members.js";
import type { Region } from "../../device/stream.js";
import type { Entry } from "./blocks.js";
import type { Leak, LeakFinder } from "./leaks.js";
import type { Loan, Pool } from "./pool.js";

/** A pool's block, which goes back with its last reference, or when this object is collected. */
export class Allocation implements Disposable {
  readonly address: number;
  /** Called as the block goes back. */
  onRelease: (() => void) | undefined;
  #references = 0;

  constructor(
    readonly allocator: Allocator,
    readonly entry: Entry,
  ) {
    this.address = allocator.pool.addressOf(entry);
  }

  /** Disposing of the result, once, drops the reference. */
  retain(): Disposable {
    this.#references++;
    return this;
  }

  [Symbol.dispose](): void {
    if (--this.#references > 0) return;
    this.onRelease?.();
    this.allocator.release(this);
  }
}

/** A range of an allocation. It holds no reference, so somebody else must. */
export class Span implements Region {
  constructor(
    readonly owner: Allocation,
    readonly offset: number,
    readonly byteLength: number,
  ) {}

  /** Not stored, since a number this large would be one more object for each buffer. */
  get address(): number {
    return this.owner.address + this.offset;
  }

  get isOrdinary(): false {
    return false;
  }

  get isPinned(): boolean {
    return this.owner.allocator.isPinned;
  }

  part(start: number, byteLength: number): Span {
    return new Span(this.owner, this.offset + start, byteLength);
  }

  retain(): Disposable {
    return this.owner.retain();
  }
}

/** Turns a pool's blocks into allocations, and takes back those that are forgotten. */
export class Allocator {
  readonly #forgotten = new FinalizationRegistry<Entry>((entry) => this.#reclaim(entry));
  readonly #tracked = new Map<Entry, Leak>();
  /** By address. A block that comes back must be the same allocation, or its calls are not ordered. */
  readonly #travelled = new Map<number, WeakRef<Allocation>>();
  #isClosed = false;

  constructor(
    readonly pool: Pool,
    readonly isPinned: boolean,
    private readonly leaks?: LeakFinder,
  ) {}

  /** The live allocations, if leaks are being looked for. */
  get tracked(): Iterable<Leak> {
    return this.#tracked.values();
  }

  requireOpen(): void {
    if (this.#isClosed) throw disposedError();
  }

  /** The caller must retain the result at once. */
  allocate(byteLength: number): Span {
    return this.#adopt(this.pool.take(byteLength), 0, byteLength);
  }

  allocateShared(byteLength: number): Span {
    return this.#adopt(this.pool.takeShared(byteLength), 0, byteLength);
  }

  lend(allocation: Allocation): Loan {
    this.#travelled.set(allocation.address, new WeakRef(allocation));
    return this.pool.lend(allocation.entry);
  }

  claim(loan: Loan, offset: number, byteLength: number): Span | undefined {
    if (!this.pool.claim(loan, offset + byteLength)) return undefined;
    const known = this.#travelled.get(this.pool.addressOf(loan.entry))?.deref();
    if (known) {
      this.pool.give(loan.entry);
      return new Span(known, offset, byteLength);
    }
    const span = this.#adopt(loan.entry, offset, byteLength);
    this.#travelled.set(span.owner.address, new WeakRef(span.owner));
    return span;
  }

  release(allocation: Allocation): void {
    this.#forgotten.unregister(allocation);
    if (this.#travelled.size > 0) this.#travelled.delete(allocation.address);
    this.#give(allocation.entry);
  }

  /** From now on, the blocks are the pool's to take back. */
  close(): void {
    this.#isClosed = true;
    this.#tracked.clear();
  }

  #adopt(entry: Entry, offset: number, byteLength: number): Span {
    const allocation = new Allocation(this, entry);
    this.#forgotten.register(allocation, entry, allocation);
    if (this.leaks) this.#tracked.set(entry, this.leaks.describe(this.isPinned, byteLength));
    return new Span(allocation, offset, byteLength);
  }

  #reclaim(entry: Entry): void {
    if (this.#isClosed) return;
    const address = this.pool.addressOf(entry);
    if (!this.#travelled.get(address)?.deref()) this.#travelled.delete(address);
    const leak = this.#tracked.get(entry);
    this.#give(entry);
    if (leak) this.leaks?.report([leak], "collected");
  }

  #give(entry: Entry): void {
    if (this.#isClosed) return;
    if (this.leaks) this.#tracked.delete(entry);
    this.pool.give(entry);
  }
}
