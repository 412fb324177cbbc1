import { addAbortListener, setMaxListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";
import { rangesOf } from "../../base/bytes.js";
import { OutOfMemoryError } from "../../base/errors.js";
import { allFinished } from "../../base/lifetime.js";
import type { Direction } from "../../device/backend.js";
import type { RunTask, WorkerTask } from "../../device/workers.js";
import type { Place } from "../handle.js";
import type { Runtime } from "../runtime.js";
import { CAPACITY, DONE, PENDING, type Piece, PieceBoard } from "./piece-board.js";
import { SLOTS_PER_WORKER } from "./plan.js";
import type { Shift } from "./shift.js";

/** How the workers copy to or from a far side. Positions count from its start. */
export interface Route<Far> {
  readonly task: WorkerTask<Shift<Far>, void>;
  readonly far: Far;
  readonly direction: Direction;
  readonly pieceBytes: number;
  /** Where a piece that starts at `position` must end, however short it then is. */
  readonly pieceLimit?: (position: number) => number;
  readonly mostWorkers?: number;
  /** The task takes a GPU's addresses, and so needs no pinned slots. */
  readonly reachesDevice?: boolean;
  /** Idle workers stay until this is disposed of, since a GPU is fetching what they wrote. */
  readonly lingers?: boolean;
  /** The error for a piece's outcome; see piece-board.ts. */
  readonly errorFor: (outcome: number) => Error;
}

const PIECES_PER_GROUP = 32;
/** Waking this thread takes a tenth of a short copy's time, so it stays awake this long. */
const EAGER_MS = 2;

/** Copies along one route with the device's workers, in the order of the calls. */
export class ParallelCopy implements Disposable {
  readonly #board = new PieceBoard();
  /** Groups end in order, so a bound on their number keeps the board from overflowing. */
  readonly #groups = pLimit(CAPACITY / PIECES_PER_GROUP);
  #lastGroup: Promise<unknown> = Promise.resolve();
  /** A shift is one worker's stay at the board. This holds the slots of each. */
  readonly #shifts = new Set<DisposableStack>();
  readonly #eagerUntil: number;
  #mostShifts: number;
  #needsStaging = false;
  #failure: { readonly error: unknown } | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly route: Route<unknown>,
  ) {
    const { count, leavesCoreFree } = runtime.backend.workers;
    this.#mostShifts = Math.min(count, route.mostWorkers ?? count);
    this.#eagerUntil = leavesCoreFree ? performance.now() + EAGER_MS : 0;
  }

  /** When it settles, no worker is using `place` any more. All places are of one kind of memory. */
  async copy(
    place: Place,
    position: number,
    signal: AbortSignal,
    onCopied?: (byteLength: number) => void,
  ): Promise<void> {
    using _inUse = place.isOrdinary ? undefined : place.retain();
    setMaxListeners(0, signal); // Each group listens.
    this.runtime.copies.parallel++;
    this.#needsStaging = !place.isOrdinary && !place.isPinned && !this.route.reachesDevice;
    const pieces = this.#cut(place, position);
    const groups = Array.from(rangesOf(pieces.length, PIECES_PER_GROUP), ({ offset, length }) =>
      this.#groups(async () => {
        const group = pieces.slice(offset, offset + length);
        await this.#copyGroup(group, signal);
        onCopied?.(group.reduce((sum, piece) => sum + piece.length, 0));
      }),
    );
    await allFinished(groups);
  }

  /** Skips every piece that no worker has begun to deliver. The copies end without an error. */
  cancel(): void {
    this.#board.stop(DONE);
    this.#board.dropCancelled();
  }

  /** Call it once the copies have settled. Workers that are still leaving touch no slot again. */
  [Symbol.dispose](): void {
    this.#board.stop(DONE);
    for (const slots of this.#shifts) slots.dispose();
  }

  #cut({ address, byteLength }: Place, first: number): Piece[] {
    const { pieceBytes, pieceLimit } = this.route;
    const pieces: Piece[] = [];
    for (let position = first, past = first + byteLength; position < past;) {
      const end = Math.min(position + pieceBytes, pieceLimit?.(position) ?? past, past);
      pieces.push({ position, length: end - position, address: address + position - first });
      position = end;
    }
    return pieces;
  }

  async #copyGroup(pieces: readonly Piece[], signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const board = this.#board;
    const places = pieces.map((piece) => board.post(piece));
    this.#startShifts();
    const ending = this.#firstProblem(places, this.#lastGroup);
    this.#lastGroup = ending;
    using _cancelling = addAbortListener(signal, () => {
      for (const place of places) board.cancel(place);
      board.dropCancelled();
    });
    const problem = await ending;

    signal.throwIfAborted();
    if (this.#failure) throw this.#failure.error;
    if (problem !== undefined) throw this.route.errorFor(problem);
  }

  async #firstProblem(places: number[], previous: Promise<unknown>): Promise<number | undefined> {
    const board = this.#board;
    // The last piece usually ends last, so waiting for it first wakes this thread least often.
    for (const place of places.toReversed()) {
      while (board.outcome(place) === PENDING) {
        await (performance.now() < this.#eagerUntil ? setImmediate() : board.ending(place));
      }
    }
    const outcomes = places.map((place) => board.outcome(place));
    await previous;
    return outcomes.find((outcome) => outcome !== DONE);
  }

  #startShifts(): void {
    this.#board.dropCancelled();
    // A worker that died took its piece with it.
    if (this.#failure && this.#shifts.size === 0) this.#board.clear();
    const wanted = Math.min(this.#board.waiting, this.#mostShifts);
    while (this.#shifts.size < wanted) this.runtime.calls.closeAfter(this.#shift());
  }

  async #shift(): Promise<void> {
    const slots = new DisposableStack();
    this.#shifts.add(slots);
    try {
      await this.runtime.backend.workers.withTurn((run) => this.#work(run, slots));
    } catch (error) {
      this.#shiftFailed(error);
    }
    this.#shifts.delete(slots);
    this.#startShifts(); // Pieces may have been posted while the worker was leaving.
  }

  /** With little pinned memory left, fewer workers do the copy. It fails only if none can. */
  #shiftFailed(error: unknown): void {
    const lacksMemory = error instanceof OutOfMemoryError;
    if (lacksMemory && this.#mostShifts > 1) this.#mostShifts--;
    else if (!lacksMemory || this.#shifts.size === 1) {
      this.#failure ??= { error };
      this.cancel();
    }
  }

  async #work(run: RunTask, slots: DisposableStack): Promise<void> {
    if (this.#board.waiting === 0) return;
    const { runtime } = this;
    const { task, far, direction, pieceBytes } = this.route;
    const link = this.#needsStaging ? runtime.backend.links?.[direction] : undefined;
    const { workers } = runtime.backend;
    const demand = this.route.lingers && workers.leavesCoreFree ? workers.demand : undefined;
    using _held = slots;
    const takeSlot = (): number => slots.use(runtime.allocatePinned(pieceBytes)).address;
    const staging = link && { link, slots: Array.from({ length: SLOTS_PER_WORKER }, takeSlot) };
    try {
      await run(task, { far, direction, board: this.#board.memory, staging, demand });
    } catch (error) {
      if (staging) runtime.backend.drain(); // A worker that died left its copies running.
      throw error;
    }
  }
}
