// A worker's part in a parallel fill: it takes pieces from the board until none is left.
import { constants } from "node:os";
import koffi from "koffi";
import type { UploadLink } from "../device/backend.js";
import { Uploader } from "../device/cuda/uploader.js";
import { libc } from "../device/libc.js";
import { readOwnMemory } from "../device/own-memory.js";
import { DONE, PAST_THE_END, type Piece, PieceBoard } from "./piece-board.js";

/** An open file, or ordinary memory. Positions count from its start. */
export type Origin = { readonly fd: number } | { readonly address: number };

export interface Shift {
  readonly origin: Origin;
  readonly board: SharedArrayBuffer;
  /** For a GPU: the addresses of pinned slots that each hold a piece. */
  readonly staging?: { readonly link: UploadLink; readonly slots: readonly number[] };
}

export function fillPieces({ origin, board: memory, staging }: Shift): void {
  const board = new PieceBoard(memory);
  using uploader = staging && new Uploader(staging.link, staging.slots);
  for (;;) {
    // Waiting for a slot comes first, so that no piece waits with it.
    const slot = uploader?.takeSlot();
    const piece = board.take();
    if (!piece) break;
    const outcome = read(slot ?? piece.destination, origin, piece);
    const report = (): void => board.report(piece.place, outcome);
    if (uploader && outcome === DONE) uploader.send(piece.destination, piece.length, report);
    else report();
  }
  uploader?.flush();
}

// fs.readSync would need a JavaScript view of each piece, which V8 counts as an allocation.
function read(address: number, origin: Origin, { position, length }: Piece): number {
  for (let done = 0; done < length; ) {
    const [to, left, from] = [address + done, length - done, position + done];
    const count =
      "fd" in origin
        ? libc().pread(origin.fd, to, left, from)
        : readOwnMemory(to, left, origin.address + from);
    if (count === 0) return PAST_THE_END;
    if (count > 0) done += count;
    else if (koffi.errno() !== constants.errno.EINTR) return -koffi.errno();
  }
  return DONE;
}

export const FILL_PIECES = { module: import.meta.url, run: fillPieces };
