// A worker's part in reading a file: it takes pieces from the board until none is left.
import { constants } from "node:os";
import koffi from "koffi";
import type { UploadLink } from "../device/backend.js";
import { Uploader } from "../device/cuda/uploader.js";
import { libc } from "../device/libc.js";
import { DONE, PAST_THE_END, type Piece, PieceBoard } from "./piece-board.js";

export interface ReadShift {
  readonly fd: number;
  readonly board: SharedArrayBuffer;
  /** For a GPU: the addresses of pinned slots that each hold a piece. */
  readonly staging?: { readonly link: UploadLink; readonly slots: readonly number[] };
}

export function readPieces({ fd, board: memory, staging }: ReadShift): void {
  const board = new PieceBoard(memory);
  using uploader = staging && new Uploader(staging.link, staging.slots);
  for (;;) {
    // Waiting for a slot comes first, so that no piece waits with it.
    const slot = uploader?.takeSlot();
    const piece = board.take();
    if (!piece) break;
    const outcome = fill(slot ?? piece.destination, fd, piece);
    const report = (): void => board.report(piece.place, outcome);
    if (uploader && outcome === DONE) uploader.send(piece.destination, piece.length, report);
    else report();
  }
  uploader?.flush();
}

// fs.readSync would need a JavaScript view of each piece, which V8 counts as an allocation.
function fill(address: number, fd: number, { position, length }: Piece): number {
  for (let done = 0; done < length; ) {
    const count = libc().pread(fd, address + done, length - done, position + done);
    if (count === 0) return PAST_THE_END;
    if (count > 0) done += count;
    else if (koffi.errno() !== constants.errno.EINTR) return -koffi.errno();
  }
  return DONE;
}

export const READ_PIECES = { module: import.meta.url, run: readPieces };
