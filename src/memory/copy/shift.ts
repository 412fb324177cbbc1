// A worker's part in a parallel copy: it takes pieces from the board until none is left.
import { constants } from "node:os";
import koffi from "koffi";
import type { WorkerLink } from "../../device/backend.js";
import { SlotRing } from "../../device/cuda/slot-ring.js";
import { libc } from "../../device/libc.js";
import { readOwnMemory } from "../../device/own-memory.js";
import { passGate } from "./gate.js";
import { DONE, PAST_THE_END, PieceBoard, type PlacedPiece } from "./piece-board.js";

type Source =
  | { readonly kind: "from file"; readonly fd: number }
  /** Memory that is not stable may be freed during the copy. */
  | { readonly kind: "from memory"; readonly address: number; readonly isStable: boolean };

interface Target {
  readonly kind: "to memory";
  readonly address: number;
  readonly gate?: SharedArrayBuffer;
}

/** The far side of a copy. Positions count from its start. */
export type Route = Source | Target;

export interface Shift {
  readonly route: Route;
  readonly board: SharedArrayBuffer;
  /** For a GPU: the addresses of pinned slots that each hold a piece. */
  readonly staging?: { readonly link: WorkerLink; readonly slots: readonly number[] };
}

export function workShift({ route, board: memory, staging }: Shift): void {
  const board = new PieceBoard(memory);
  using ring = staging && new SlotRing(staging.link, staging.slots);
  for (;;) {
    // Waiting for a slot comes first, so that no piece waits with it.
    const slot = ring?.takeSlot();
    const piece = board.take();
    if (!piece) break;
    const onHost = slot ?? piece.address;
    if (route.kind === "to memory") {
      const deliver = (): void => write(board, route, piece, onHost);
      if (ring) ring.copy(onHost, piece.address, piece.length, deliver);
      else deliver();
    } else {
      const outcome = read(route, piece, onHost);
      const report = (): void => board.report(piece.place, outcome);
      if (ring && outcome === DONE) ring.copy(piece.address, onHost, piece.length, report);
      else report();
    }
  }
  ring?.flush();
}

function write(board: PieceBoard, target: Target, piece: PlacedPiece, from: number): void {
  const copy = (): void => {
    if (board.isCancelled(piece.place)) return;
    libc().memcpy(target.address + piece.position, from, piece.length);
  };
  if (target.gate) passGate(target.gate, copy);
  else copy();
  board.report(piece.place, DONE);
}

function read(source: Source, { position, length }: PlacedPiece, address: number): number {
  if (source.kind === "from memory" && source.isStable) {
    libc().memcpy(address, source.address + position, length);
    return DONE;
  }
  for (let done = 0; done < length; ) {
    const [to, left, from] = [address + done, length - done, position + done];
    const count =
      source.kind === "from file"
        ? libc().pread(source.fd, to, left, from)
        : readOwnMemory(to, left, source.address + from);
    if (count === 0) return PAST_THE_END;
    if (count > 0) done += count;
    else if (koffi.errno() !== constants.errno.EINTR) return -koffi.errno();
  }
  return DONE;
}

export const WORK_SHIFT = { module: import.meta.url, run: workShift };
