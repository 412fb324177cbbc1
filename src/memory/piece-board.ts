// The pieces that are waiting to be read, in memory that workers share. They take pieces
// and report on them without messages, which would leave them idle for a third of the time.

export interface Piece {
  readonly position: number;
  readonly length: number;
  readonly destination: number;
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
  post({ position, length, destination }: Piece): number {
    const place = Atomics.load(this.#words, POSTED) & (CAPACITY - 1);
    this.#pieces.set([length, position, destination], NUMBERS_PER_PIECE * place);
    Atomics.store(this.#words, place, PENDING);
    Atomics.add(this.#words, POSTED, 1);
    return place;
  }

  /** Empties the piece, so that whoever takes it has nothing to read. */
  cancel(place: number): void {
    this.#pieces[NUMBERS_PER_PIECE * place] = 0;
  }

  async outcome(place: number): Promise<number> {
    await Atomics.waitAsync(this.#words, place, PENDING).value;
    return Atomics.load(this.#words, place);
  }

  /** The oldest waiting piece, if there is one. */
  take(): (Piece & { readonly place: number }) | undefined {
    for (;;) {
      const taken = Atomics.load(this.#words, TAKEN);
      if (taken === Atomics.load(this.#words, POSTED)) return undefined;
      if (Atomics.compareExchange(this.#words, TAKEN, taken, taken + 1) !== taken) continue;
      const place = taken & (CAPACITY - 1);
      const [length = 0, position = 0, destination = 0] = this.#pieces.subarray(
        NUMBERS_PER_PIECE * place,
      );
      return { place, position, length, destination };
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
