// A worker's part in a parallel copy: it takes pieces from the board until none is left.
import type { Direction, WorkerLink } from "../../device/backend.js";
import { SlotRing } from "../../device/cuda/slot-ring.js";
import { DONE, type Piece, PieceBoard } from "./piece-board.js";

export interface Shift<Far> {
  /** Describes the far side of the copy: the file or the array. */
  readonly far: Far;
  /** An upload comes from the far side. */
  readonly direction: Direction;
  readonly board: SharedArrayBuffer;
  /** Present if the worker is to linger, while no other task waits: it counts those that do. */
  readonly demand?: Int32Array;
  /** For a GPU: the addresses of pinned slots that each hold a piece. */
  readonly staging?: { readonly link: WorkerLink; readonly slots: readonly number[] };
}

/** Copies between the far side and the piece's address, and returns the outcome. */
export type Move = (piece: Piece, isCancelled: () => boolean) => number;

const LINGER_MS = 2;

export function workShift(shift: Shift<unknown>, move: Move): void {
  const { direction, board: memory, staging } = shift;
  const board = new PieceBoard(memory);
  using ring = staging && new SlotRing(staging.link, staging.slots);
  for (;;) {
    // Waiting for a slot comes first, so that no piece waits with it.
    const slot = ring?.takeSlot();
    const piece = board.take();
    if (!piece) {
      ring?.flush();
      if (shift.demand && linger(board, shift.demand)) continue;
      break;
    }
    const { place, position, length, address } = piece;
    const isCancelled = (): boolean => board.isCancelled(place);
    const moveOnHost = (): number =>
      isCancelled() ? DONE : move({ position, length, address: slot ?? address }, isCancelled);

    if (!ring || slot === undefined || isCancelled()) {
      board.report(place, moveOnHost());
    } else if (direction === "download") {
      ring.copy(slot, address, length, () => board.report(place, moveOnHost()));
    } else {
      const outcome = moveOnHost();
      // A cancelled piece's slot holds other data.
      if (outcome !== DONE || isCancelled()) board.report(place, outcome);
      else ring.copy(address, slot, length, () => board.report(place, DONE));
    }
  }
}

/**
 * Spins until the copy ends, and tells if more pieces came. The GPU fetches the bytes that a worker
 * has just read from its core's cache, which takes several times longer once the core sleeps.
 */
function linger(board: PieceBoard, demand: Int32Array): boolean {
  const until = performance.now() + LINGER_MS;
  while (board.waiting === 0) {
    if (board.isStopped || Atomics.load(demand, 0) > 0 || performance.now() > until) return false;
  }
  return true;
}
