// A pool's books, in a ledger that all of its threads share. What changes them, or reads what
// another thread may change, runs inside one of the ledger's transactions.
import { Ledger } from "../../base/ledger.js";

/** An entry's place in the ledger, or 0 for none. It is a block, or a loan of one. */
export type Entry = number;

export interface Extent {
  readonly address: number;
  readonly byteLength: number;
}

export interface Slab extends Extent {
  readonly isShared: boolean;
}

/** Free blocks are listed by size, in this many lists for each power of two. */
const LISTS_PER_OCTAVE = 8;
const LISTS = 46 * LISTS_PER_OCTAVE;

const [USED, RESERVED, PEAK, COUNT, ENTRIES_MADE, SPARE, SPARE_COUNT, LAST_LIST, FIRST_LIST] = [
  0, 1, 2, 3, 4, 5, 6, 7, 8,
];
const FIRST_ENTRY = FIRST_LIST + LISTS;

// An entry's words. A block is free while it has no references; a loan has no size.
const [ADDRESS, SIZE, SLAB_ADDRESS, SLAB_SIZE, HOLDER, REFERENCES] = [0, 1, 2, 3, 4, 5];
/** Its neighbours in the slab, and in its free list. */
const [BEFORE, AFTER, PREVIOUS_FREE, NEXT_FREE] = [6, 7, 8, 9];
const LENT_BLOCK = BEFORE;
const IS_SHARED = 10;
const ENTRY_WORDS = 11;

export function blocksMemory(entries: number): SharedArrayBuffer {
  return Ledger.memoryFor(FIRST_ENTRY + entries * ENTRY_WORDS);
}

function listFor(size: number): number {
  return FIRST_LIST + Math.floor(Math.log2(size) * LISTS_PER_OCTAVE);
}

/** A good-fit allocator that merges free neighbours. A holder is any number but 0. */
export class Blocks {
  constructor(private readonly ledger: Ledger) {}

  totals(): { usedBytes: number; reservedBytes: number; peakBytes: number; count: number } {
    const { ledger } = this;
    return {
      usedBytes: ledger.get(USED),
      reservedBytes: ledger.get(RESERVED),
      peakBytes: ledger.get(PEAK),
      count: ledger.get(COUNT),
    };
  }

  /** Whether there are entries for a new slab and a block of it. */
  get hasRoom(): boolean {
    const unmade = (this.ledger.length - FIRST_ENTRY) / ENTRY_WORDS - this.ledger.get(ENTRIES_MADE);
    return unmade + this.ledger.get(SPARE_COUNT) >= 2;
  }

  addressOf(held: Entry): number {
    return this.ledger.get(held + ADDRESS);
  }

  sizeOf(held: Entry): number {
    return this.ledger.get(this.#blockOf(held) + SIZE);
  }

  slabOf(held: Entry): Extent {
    const { ledger } = this;
    return { address: ledger.get(held + SLAB_ADDRESS), byteLength: ledger.get(held + SLAB_SIZE) };
  }

  isShared(block: Entry): boolean {
    return this.ledger.get(block + IS_SHARED) !== 0;
  }

  holderOf(entry: Entry): number {
    return this.ledger.get(entry + HOLDER);
  }

  setHolder(entry: Entry, holder: number): void {
    this.ledger.set(entry + HOLDER, holder);
  }

  *entries(): Generator<Entry> {
    for (let index = 0; index < this.ledger.get(ENTRIES_MADE); index++) {
      yield FIRST_ENTRY + index * ENTRY_WORDS;
    }
  }

  addSlab({ address, byteLength }: Extent): void {
    this.ledger.add(RESERVED, byteLength);
    this.#list(this.#make(address, byteLength, address, byteLength));
  }

  /** Forgets the slab if this entry is a free block that spans it. */
  removeSlab(entry: Entry): Slab | undefined {
    const { ledger } = this;
    const size = ledger.get(entry + SIZE);
    if (size === 0 || size !== ledger.get(entry + SLAB_SIZE) || !this.#isFree(entry)) return;
    const slab = { ...this.slabOf(entry), isShared: this.isShared(entry) };
    ledger.add(RESERVED, -size);
    this.#unlist(entry);
    this.#discard(entry);
    return slab;
  }

  take(size: number, holder: number): Entry {
    const { ledger } = this;
    const block = this.#fit(size);
    if (!block) return 0;
    this.#unlist(block);
    if (ledger.get(block + SIZE) > size) this.#list(this.#split(block, size));
    return this.#hold(block, size, holder);
  }

  /** Adds a slab, and takes all of it. */
  takeShared({ address, byteLength }: Extent, holder: number): Entry {
    const block = this.#make(address, byteLength, address, byteLength);
    this.ledger.add(RESERVED, byteLength);
    this.ledger.set(block + IS_SHARED, 1);
    return this.#hold(block, byteLength, holder);
  }

  /** Another hold on the same block. */
  lend(held: Entry, holder: number): Entry {
    const { ledger } = this;
    const block = this.#blockOf(held);
    const slab = this.slabOf(block);
    const loan = this.#make(this.addressOf(block), 0, slab.address, slab.byteLength);
    ledger.set(loan + LENT_BLOCK, block);
    ledger.set(loan + HOLDER, holder);
    ledger.add(block + REFERENCES, 1);
    return loan;
  }

  /** Ends a hold. If it was the last, the result is the free block that the memory is now in. */
  give(held: Entry): Entry {
    const { ledger } = this;
    let block = this.#blockOf(held);
    ledger.set(held + HOLDER, 0);
    if (held !== block) this.#discard(held);
    if (ledger.add(block + REFERENCES, -1) > 0) return 0;
    ledger.add(USED, -ledger.get(block + SIZE));
    ledger.add(COUNT, -1);

    const [before, after] = [ledger.get(block + BEFORE), ledger.get(block + AFTER)];
    if (after && this.#isFree(after)) {
      this.#unlist(after);
      this.#merge(block, after);
    }
    if (before && this.#isFree(before)) {
      this.#unlist(before);
      this.#merge(before, block);
      block = before;
    }
    this.#list(block);
    return block;
  }

  #hold(block: Entry, size: number, holder: number): Entry {
    const { ledger } = this;
    ledger.set(block + HOLDER, holder);
    ledger.set(block + REFERENCES, 1);
    ledger.add(COUNT, 1);
    if (ledger.add(USED, size) > ledger.get(PEAK)) ledger.set(PEAK, ledger.get(USED));
    return block;
  }

  #blockOf(held: Entry): Entry {
    return this.ledger.get(held + SIZE) > 0 ? held : this.ledger.get(held + LENT_BLOCK);
  }

  #isFree(block: Entry): boolean {
    return this.ledger.get(block + REFERENCES) === 0;
  }

  // Any block of a later list is large enough, so the size's own list is walked only as a last resort.
  #fit(size: number): Entry {
    const { ledger } = this;
    const own = listFor(size);
    if (own > ledger.get(LAST_LIST)) return 0;
    let block = ledger.get(own);
    if (block && ledger.get(block + SIZE) >= size) return block;
    for (let list = own + 1, last = ledger.get(LAST_LIST); list <= last; list++) {
      if (ledger.get(list)) return ledger.get(list);
    }
    while (block && ledger.get(block + SIZE) < size) block = ledger.get(block + NEXT_FREE);
    return block;
  }

  #split(block: Entry, size: number): Entry {
    const { ledger } = this;
    const slab = this.slabOf(block);
    const restSize = ledger.get(block + SIZE) - size;
    const rest = this.#make(this.addressOf(block) + size, restSize, slab.address, slab.byteLength);
    ledger.set(block + SIZE, size);
    this.#adjoin(rest, ledger.get(block + AFTER));
    this.#adjoin(block, rest);
    return rest;
  }

  #merge(block: Entry, after: Entry): void {
    this.ledger.add(block + SIZE, this.ledger.get(after + SIZE));
    this.#adjoin(block, this.ledger.get(after + AFTER));
    this.#discard(after);
  }

  #adjoin(block: Entry, after: Entry): void {
    this.ledger.set(block + AFTER, after);
    if (after) this.ledger.set(after + BEFORE, block);
  }

  #list(block: Entry): void {
    const { ledger } = this;
    const list = listFor(ledger.get(block + SIZE));
    const first = ledger.get(list);
    ledger.set(block + PREVIOUS_FREE, 0);
    ledger.set(block + NEXT_FREE, first);
    if (first) ledger.set(first + PREVIOUS_FREE, block);
    ledger.set(list, block);
    if (list > ledger.get(LAST_LIST)) ledger.set(LAST_LIST, list);
  }

  #unlist(block: Entry): void {
    const { ledger } = this;
    const [previous, next] = [ledger.get(block + PREVIOUS_FREE), ledger.get(block + NEXT_FREE)];
    ledger.set(previous ? previous + NEXT_FREE : listFor(ledger.get(block + SIZE)), next);
    if (next) ledger.set(next + PREVIOUS_FREE, previous);
  }

  #make(address: number, size: number, slabAddress: number, slabSize: number): Entry {
    const { ledger } = this;
    let entry = ledger.get(SPARE);
    if (entry) {
      ledger.set(SPARE, ledger.get(entry + NEXT_FREE));
      ledger.add(SPARE_COUNT, -1);
    } else {
      entry = FIRST_ENTRY + (ledger.add(ENTRIES_MADE, 1) - 1) * ENTRY_WORDS;
    }
    ledger.set(entry + ADDRESS, address);
    ledger.set(entry + SIZE, size);
    ledger.set(entry + SLAB_ADDRESS, slabAddress);
    ledger.set(entry + SLAB_SIZE, slabSize);
    ledger.set(entry + BEFORE, 0);
    ledger.set(entry + AFTER, 0);
    return entry;
  }

  #discard(entry: Entry): void {
    const { ledger } = this;
    ledger.set(entry + SIZE, 0);
    if (this.isShared(entry)) ledger.set(entry + IS_SHARED, 0);
    ledger.set(entry + NEXT_FREE, ledger.get(SPARE));
    ledger.set(SPARE, entry);
    ledger.add(SPARE_COUNT, 1);
  }
}
