import { addAbortListener, setMaxListeners } from "node:events";
import pLimit from "p-limit";
import { MiB, rangesOf } from "../base/bytes.js";
import { allFinished, Scope } from "../base/lifetime.js";
import type { DeviceBuffer } from "./buffer.js";
import { FILL_PIECES, type Origin } from "./fill-task.js";
import { CAPACITY, DONE, type Piece, PieceBoard } from "./piece-board.js";
import type { Runtime } from "./runtime.js";

/**
 * Smaller copies do not fill the link. With larger ones a worker's slots outgrow its core's cache,
 * which gains 4% on a quiet host and loses 16% on one whose memory is busy.
 */
const PIECE_BYTES = 1.25 * MiB;
const SLOTS_PER_WORKER = 2;
const PIECES_PER_GROUP = 32;

/** Fills device memory from one origin with the device's workers, in the order of the calls. */
export class ParallelFill implements AsyncDisposable {
  readonly #board = new PieceBoard();
  /** Groups end in order, so a bound on their number keeps the board from overflowing. */
  readonly #groups = pLimit(CAPACITY / PIECES_PER_GROUP);
  #lastGroup: Promise<unknown> = Promise.resolve();
  /** A shift is one worker's stay at the board. */
  readonly #shifts = new Set<Promise<void>>();
  #failure: { readonly error: unknown } | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly origin: Origin,
    /** The error for a piece's outcome; see piece-board.ts. */
    private readonly errorFor: (outcome: number) => Error,
  ) {}

  /** When it settles, nothing is writing to `destination` any more. */
  async fill(destination: DeviceBuffer, position: number, signal: AbortSignal): Promise<void> {
    using _inUse = destination.retain();
    setMaxListeners(0, signal); // Each group listens.
    const groups = Array.from(
      rangesOf(destination.byteLength, PIECES_PER_GROUP * PIECE_BYTES),
      (group) =>
        Array.from(rangesOf(group.length, PIECE_BYTES), ({ offset, length }) => ({
          position: position + group.offset + offset,
          length,
          destination: destination.address + group.offset + offset,
        })),
    );
    await allFinished(groups.map((pieces) => this.#groups(() => this.#fillGroup(pieces, signal))));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#shifts);
  }

  async #fillGroup(pieces: readonly Piece[], signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const places = pieces.map((piece) => this.#board.post(piece));
    this.#startShifts();
    const ending = this.#outcomes(places, this.#lastGroup);
    this.#lastGroup = ending;
    using _cancelling = addAbortListener(signal, () => {
      for (const place of places) this.#board.cancel(place);
    });
    const problem = (await ending).find((outcome) => outcome !== DONE);

    signal.throwIfAborted();
    if (this.#failure) throw this.#failure.error;
    if (problem !== undefined) throw this.errorFor(problem);
  }

  async #outcomes(places: readonly number[], previousGroup: Promise<unknown>): Promise<number[]> {
    const outcomes: number[] = [];
    // The last piece usually ends last, so waiting for it first wakes this thread least often.
    for (const place of places.toReversed()) outcomes.unshift(await this.#board.outcome(place));
    await previousGroup;
    return outcomes;
  }

  #startShifts(): void {
    if (this.#failure) {
      // A worker that died took its piece with it.
      if (this.#shifts.size === 0) this.#board.clear();
      return;
    }
    const wanted = Math.min(this.#board.waiting, this.runtime.backend.workers.count);
    while (this.#shifts.size < wanted) {
      const shift = this.runtime
        .workerTurns(() => this.#work())
        .catch((error) => {
          this.#failure ??= { error };
        })
        .then(() => {
          this.#shifts.delete(shift);
          this.#startShifts(); // Pieces may have been posted while the worker was leaving.
        });
      this.#shifts.add(shift);
    }
  }

  async #work(): Promise<void> {
    if (this.#board.waiting === 0) return;
    const { workers, uploadLink: link } = this.runtime.backend;
    using scope = new Scope();
    const takeSlot = (): number => scope.use(this.runtime.allocatePinned(PIECE_BYTES)).address;
    const staging = link && { link, slots: Array.from({ length: SLOTS_PER_WORKER }, takeSlot) };
    await workers.run(FILL_PIECES, { origin: this.origin, board: this.#board.memory, staging });
  }
}
