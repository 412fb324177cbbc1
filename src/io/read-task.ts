// One piece of a file read, on a worker.
import { readSync } from "node:fs";
import { MiB, rangesOf } from "../base/bytes.js";
import type { GpuLink } from "../device/backend.js";
import { finishCopies, startCopy } from "../device/cuda/worker-copies.js";
import { viewOf } from "../device/host-memory.js";
import { CHANGED, describeFailure } from "./file-errors.js";

/** Smaller steps cost too many calls; larger ones leave the link idle for longer. */
const STEP_BYTES = Number(process.env.X_STEP ?? 2) * MiB;

export interface PieceRead {
  readonly fd: number;
  readonly position: number;
  readonly length: number;
  readonly destination: number;
  /** For a GPU: pinned memory as long as the piece. Each step is copied while the next is read. */
  readonly staging?: { readonly address: number; readonly link: GpuLink };
}

/** Returns what went wrong with the file, if anything did. */
export function readPiece(piece: PieceRead): string | undefined {
  const { fd, position, destination, staging } = piece;
  const bytes = viewOf(staging?.address ?? destination, piece.length);
  try {
    for (const { offset, length } of rangesOf(piece.length, STEP_BYTES)) {
      const problem = fill(bytes.subarray(offset, offset + length), fd, position + offset);
      if (problem) return problem;
      if (staging) startCopy(staging.link, destination + offset, staging.address + offset, length);
    }
    return undefined;
  } finally {
    if (staging) finishCopies(staging.link);
  }
}

function fill(bytes: Uint8Array, fd: number, position: number): string | undefined {
  try {
    for (let done = 0; done < bytes.length; ) {
      const count = readSync(fd, bytes, done, bytes.length - done, position + done);
      if (count === 0) return CHANGED;
      done += count;
    }
    return undefined;
  } catch (error) {
    return describeFailure(error);
  }
}

export const READ_PIECE = { module: import.meta.url, run: readPiece };
