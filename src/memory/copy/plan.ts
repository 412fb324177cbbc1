// How copies of ordinary memory and files are cut up. Under a small limit of pinned memory the pieces
// shrink, so that each of the three kinds of staging takes at most a quarter of it.
import { clamp, KiB, MiB } from "../../base/bytes.js";
import type { Runtime } from "../runtime.js";

/** Below this, one thread is done before the workers would have started. */
export const PARALLEL_BYTES = 8 * MiB;
export const PIECES_STAGED_AT_ONCE = 8;
export const SLOTS_PER_WORKER = 2;
export const WINDOWS_AT_ONCE = 8;

const THREAD_PIECE_BYTES = 512 * KiB;
/**
 * Smaller copies do not fill the link. With larger ones a worker's slots outgrow its core's cache,
 * which gains 4% on a quiet host and loses 16% on one whose memory is busy.
 */
const WORKER_PIECE_BYTES = 1.25 * MiB;
const WINDOW_BYTES = 8 * MiB;
export const PAGE_BYTES = 4 * KiB;

function fitted(preferred: number, roomBytes: number, pieces: number): number {
  const share = roomBytes / 4 / pieces;
  return clamp(share - (share % PAGE_BYTES), PAGE_BYTES, preferred);
}

function limitOf(runtime: Runtime): number {
  return runtime.pools.pinned.pool.settings.limitBytes;
}

export function threadPieceBytes(runtime: Runtime): number {
  return fitted(THREAD_PIECE_BYTES, limitOf(runtime), PIECES_STAGED_AT_ONCE * runtime.member.count);
}

export function workerPieceBytes(runtime: Runtime, preferred = WORKER_PIECE_BYTES): number {
  return fitted(preferred, limitOf(runtime), SLOTS_PER_WORKER * runtime.backend.workers.count);
}

/** A window holds a file's bytes on their way to or from scattered places. */
export function windowBytes(runtime: Runtime): number {
  const freeBytes = limitOf(runtime) - runtime.pools.pinned.pool.stats().usedBytes;
  return fitted(WINDOW_BYTES, freeBytes, WINDOWS_AT_ONCE * runtime.member.count);
}
