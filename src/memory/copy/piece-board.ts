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

/** A piece's outcome is one of these, or a negated error code. */
export const PENDING = 0;
export const DONE = 1;
export const PAST_THE_END = 2;

export const CAPACITY = 1024;
const NUMBERS_PER_PIECE = 3;
const [POSTED, TAKEN, STOPPED_WITH, WORDS] = [CAPACITY, CAPACITY + 1, CAPACITY + 2, CAPACITY + 4];

/** A circular list. One thread posts pieces, and any thread takes them. */
export class PieceBoard {
  /** Each piece's outcome, then the words above. */
  readonly #words: Int32Array;
  readonly #pieces: Float64Array;

  constructor(
    readonly memory = new SharedArrayBuffer(4 * WORDS + 8 * NUMBERS_PER_PIECE * CAPACITY),
  ) {
    this.#words = new Int32Array(memory, 0, WORDS);
    this.#pieces = new Float64Array(memory, this.#words.byteLength);
  }

  /** How many pieces nobody has taken yet. */
  get waiting(): number {
    return (Atomics.load(this.#words, POSTED) - Atomics.load(this.#words, TAKEN)) | 0;
  }

  /** Returns the piece's place. The piece that had it before must have an outcome by now. */
  post({ position, length, address }: Piece): number {
    const place = Atomics.load(this.#words, POSTED) & (CAPACITY - 1);
    const at = NUMBERS_PER_PIECE * place;
    this.#pieces[at] = length;
    this.#pieces[at + 1] = position;
    this.#pieces[at + 2] = address;
    Atomics.store(this.#words, place, PENDING);
    Atomics.add(this.#words, POSTED, 1);
    return place;
  }

  cancel(place: number): void {
    this.#pieces[NUMBERS_PER_PIECE * place] = 0;
  }

  /** Cancels every piece, now and later, with this outcome. Only the first call counts. */
  stop(outcome: number): void {
    Atomics.compareExchange(this.#words, STOPPED_WITH, PENDING, outcome);
  }

  isCancelled(place: number): boolean {
    return this.isStopped || this.#pieces[NUMBERS_PER_PIECE * place] === 0;
  }

  outcome(place: number): number {
    return Atomics.load(this.#words, place);
  }

  async ending(place: number): Promise<void> {
    await Atomics.waitAsync(this.#words, place, PENDING).value;
  }

  /** The oldest waiting piece, if there is one. */
  take(onlyIfCancelled = false): PlacedPiece | undefined {
    for (;;) {
      const taken = Atomics.load(this.#words, TAKEN);
      const place = taken & (CAPACITY - 1);
      if (taken === Atomics.load(this.#words, POSTED)) return undefined;
      if (onlyIfCancelled && !this.isCancelled(place)) return undefined;
      if (Atomics.compareExchange(this.#words, TAKEN, taken, taken + 1) !== taken) continue;
      const at = NUMBERS_PER_PIECE * place;
      return {
        place,
        length: this.#pieces[at] as number,
        position: this.#pieces[at + 1] as number,
        address: this.#pieces[at + 2] as number,
      };
    }
  }

  get isStopped(): boolean {
    return Atomics.load(this.#words, STOPPED_WITH) !== PENDING;
  }

  /** A failure stops the board, and pieces that end after it fail too, since they may be cut short. */
  report(place: number, outcome: number): void {
    if (outcome !== DONE) this.stop(outcome);
    Atomics.store(this.#words, place, Atomics.load(this.#words, STOPPED_WITH) || outcome);
    Atomics.notify(this.#words, place);
  }

  /** Ends the cancelled pieces that are next in line, so that they need not wait for a worker. */
  dropCancelled(): void {
    for (let piece = this.take(true); piece; piece = this.take(true)) {
      this.report(piece.place, DONE);
    }
  }

  /** Gives every piece an outcome. No worker may be at the board. */
  clear(): void {
    Atomics.store(this.#words, TAKEN, Atomics.load(this.#words, POSTED));
    for (let place = 0; place < CAPACITY; place++) this.report(place, DONE);
  }
}
