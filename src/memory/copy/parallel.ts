import { addAbortListener, setMaxListeners } from "node:events";
import pLimit from "p-limit";
import { rangesOf } from "../../base/bytes.js";
import { OutOfMemoryError } from "../../base/errors.js";
import { allFinished, Scope } from "../../base/lifetime.js";
import type { RunTask } from "../../device/workers.js";
import type { Span } from "../pool/allocation.js";
import type { Runtime } from "../runtime.js";
import { CAPACITY, DONE, type Piece, PieceBoard } from "./piece-board.js";
import { SLOTS_PER_WORKER, workerPieceBytes } from "./plan.js";
import { type Route, WORK_SHIFT } from "./shift.js";

const PIECES_PER_GROUP = 32;

/** Copies along one route with the device's workers, in the order of the calls. */
export class ParallelCopy implements AsyncDisposable {
  readonly #board = new PieceBoard();
  readonly #pieceBytes: number;
  /** Groups end in order, so a bound on their number keeps the board from overflowing. */
  readonly #groups = pLimit(CAPACITY / PIECES_PER_GROUP);
  #lastGroup: Promise<unknown> = Promise.resolve();
  /** A shift is one worker's stay at the board. */
  readonly #shifts = new Set<Promise<void>>();
  #mostShifts: number;
  #needsStaging = false;
  #isCancelled = false;
  #failure: { readonly error: unknown } | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly route: Route,
    /** The error for a piece's outcome; see piece-board.ts. */
    private readonly errorFor: (outcome: number) => Error,
  ) {
    this.#pieceBytes = workerPieceBytes(runtime);
    this.#mostShifts = runtime.backend.workers.count;
  }

  /** When it settles, no worker is using `span` any more. All spans are pinned, or none. */
  async copy(span: Span, position: number, signal: AbortSignal): Promise<void> {
    using _inUse = span.retain();
    setMaxListeners(0, signal); // Each group listens.
    this.runtime.copies.parallel++;
    this.#needsStaging = !span.isPinned;
    const groups = Array.from(
      rangesOf(span.byteLength, PIECES_PER_GROUP * this.#pieceBytes),
      (group) =>
        Array.from(rangesOf(group.length, this.#pieceBytes), ({ offset, length }) => ({
          position: position + group.offset + offset,
          length,
          address: span.address + group.offset + offset,
        })),
    );
    await allFinished(groups.map((pieces) => this.#groups(() => this.#copyGroup(pieces, signal))));
  }

  /** Skips every piece that no worker has begun to deliver. The copies end without an error. */
  cancel(): void {
    this.#isCancelled = true;
    for (let place = 0; place < CAPACITY; place++) this.#board.cancel(place);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    while (this.#shifts.size > 0) await Promise.all(this.#shifts);
  }

  async #copyGroup(pieces: readonly Piece[], signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    if (this.#isCancelled) return;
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
    const wanted = Math.min(this.#board.waiting, this.#mostShifts);
    while (this.#shifts.size < wanted) {
      const shift = this.runtime.backend.workers
        .withTurn((run) => this.#work(run))
        .catch((error) => this.#shiftFailed(error))
        .then(() => {
          this.#shifts.delete(shift);
          this.#startShifts(); // Pieces may have been posted while the worker was leaving.
        });
      this.#shifts.add(shift);
    }
  }

  /** With little pinned memory left, fewer workers do the copy. It fails only if none can. */
  #shiftFailed(error: unknown): void {
    const lacksMemory = error instanceof OutOfMemoryError;
    if (lacksMemory && this.#mostShifts > 1) this.#mostShifts--;
    else if (!lacksMemory || this.#shifts.size === 1) this.#failure ??= { error };
  }

  async #work(run: RunTask): Promise<void> {
    if (this.#board.waiting === 0) return;
    const { runtime, route } = this;
    const link = runtime.backend.links?.[route.kind === "to memory" ? "download" : "upload"];
    using scope = new Scope();
    const takeSlot = (): number => scope.use(runtime.allocatePinned(this.#pieceBytes)).address;
    const staging =
      link && this.#needsStaging
        ? { link, slots: Array.from({ length: SLOTS_PER_WORKER }, takeSlot) }
        : undefined;
    await run(WORK_SHIFT, { route, board: this.#board.memory, staging });
  }
}
