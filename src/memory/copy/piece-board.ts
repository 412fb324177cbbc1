// The pieces that are waiting to be copied, in memory that workers share. They take pieces
// and report on them without messages, which would leave them idle for a third of the time.

export interface Piece {
  /** Where it is in the file or the array. */
  readonly position: number;
  readonly length: number;
  /** Where it is in colfeed's memory. */
  readonly address: number;
}

export interface PlacedPiece extends Piece {
  readonly place: number;
}

/** A piece's outcome is one of these, or a negated errno. */
export const PENDING = 0;
export const DONE = 1;
export const PAST_THE_END = 2;

export const CAPACITY = 1024;
const NUMBERS_PER_PIECE = 3;
const POSTED = CAPACITY;
const TAKEN = CAPACITY + 1;

/** A circular list. One thread posts pieces, and any thread takes them. */
export class PieceBoard {
  /** Each piece's outcome, then the two counters. */
  readonly #words: Int32Array;
  readonly #pieces: Float64Array;

  constructor(
    readonly memory = new SharedArrayBuffer(4 * (CAPACITY + 2) + 8 * NUMBERS_PER_PIECE * CAPACITY),
  ) {
    this.#words = new Int32Array(memory, 0, CAPACITY + 2);
    this.#pieces = new Float64Array(memory, this.#words.byteLength);
  }

  /** How many pieces nobody has taken yet. */
  get waiting(): number {
    return (Atomics.load(this.#words, POSTED) - Atomics.load(this.#words, TAKEN)) | 0;
  }

  /** Returns the piece's place. The piece that had it before must have an outcome by now. */
  post({ position, length, address }: Piece): number {
    const place = Atomics.load(this.#words, POSTED) & (CAPACITY - 1);
    this.#pieces.set([length, position, address], NUMBERS_PER_PIECE * place);
    Atomics.store(this.#words, place, PENDING);
    Atomics.add(this.#words, POSTED, 1);
    return place;
  }

  /** Empties the piece, so that whoever takes it has nothing to copy. */
  cancel(place: number): void {
    this.#pieces[NUMBERS_PER_PIECE * place] = 0;
  }

  isCancelled(place: number): boolean {
    return this.#pieces[NUMBERS_PER_PIECE * place] === 0;
  }

  async outcome(place: number): Promise<number> {
    await Atomics.waitAsync(this.#words, place, PENDING).value;
    return Atomics.load(this.#words, place);
  }

  /** The oldest waiting piece, if there is one. */
  take(): PlacedPiece | undefined {
    for (;;) {
      const taken = Atomics.load(this.#words, TAKEN);
      if (taken === Atomics.load(this.#words, POSTED)) return undefined;
      if (Atomics.compareExchange(this.#words, TAKEN, taken, taken + 1) !== taken) continue;
      const place = taken & (CAPACITY - 1);
      const [length = 0, position = 0, address = 0] = this.#pieces.subarray(
        NUMBERS_PER_PIECE * place,
      );
      return { place, position, length, address };
    }
  }

  report(place: number, outcome: number): void {
    Atomics.store(this.#words, place, outcome);
    Atomics.notify(this.#words, place);
  }

  /** Gives every piece an outcome. No worker may be at the board. */
  clear(): void {
    Atomics.store(this.#words, TAKEN, Atomics.load(this.#words, POSTED));
    for (let place = 0; place < CAPACITY; place++) this.report(place, DONE);
  }
}
