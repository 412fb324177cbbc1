// Reads and writes of a file's runs with system calls.
import { closeSync, openSync } from "node:fs";
import { constants } from "node:os";
import { DONE, type Piece } from "../../memory/copy/piece-board.js";
import { type Shift, workShift } from "../../memory/copy/shift.js";
import { pathOfDescriptor } from "../descriptor.js";
import { type FarFile, PieceCalls, Segments } from "./segments.js";
import { prefetch, reading, readingCached, writing } from "./system-calls.js";

/** With this many runs, it pays to ask for them ahead and to have a descriptor of one's own. */
const MANY_RUNS = 16;
const RUNS_FOR_OWN_DESCRIPTOR = 1024;

export function fileShift(shift: Shift<FarFile>): void {
  const { far } = shift;
  using own = ownDescriptor(far);
  const fd = own?.fd ?? far.fd;
  const call = far.verb === "read" ? reading(fd) : writing(fd);
  workShift(shift, (piece, isCancelled) => {
    const segments = new Segments(far.runs, piece);
    const readsMany = far.usesCache && segments.left >= MANY_RUNS && !far.K?.noPrefetch;
    using calls = new PieceCalls(far, call, "systemCalls");
    if (readsMany) calls.calls += prefetchIfCold(fd, far, piece);
    return calls.moveAll(segments, isCancelled);
  });
}

/** Threads that share a descriptor fight over its counters at every call. */
function ownDescriptor(far: FarFile): ({ fd: number } & Disposable) | undefined {
  if (!far.usesCache || far.runs.offsets.length < RUNS_FOR_OWN_DESCRIPTOR || far.K?.sharedFd)
    return undefined;
  try {
    const fd = openSync(pathOfDescriptor(far.fd), "r");
    return { fd, [Symbol.dispose]: () => closeSync(fd) };
  } catch {
    return undefined;
  }
}

/** A disk serves many requests at once far faster than one after another. Returns the calls made. */
function prefetchIfCold(fd: number, far: FarFile, piece: Piece): number {
  const segments = new Segments(far.runs, piece);
  segments.next();
  let calls = 1;
  if (readingCached(fd)(segments.address, 1, segments.offset) !== -constants.errno.EAGAIN) return 1;
  for (; segments.next(); calls++) prefetch(fd, segments.offset, segments.length);
  return calls;
}

/** On the calling thread: reads the piece if the page cache has all of it. */
export function tryCached(far: FarFile, piece: Piece): boolean {
  using calls = new PieceCalls(far, readingCached(far.fd), "systemCalls");
  return calls.moveAll(new Segments(far.runs, piece), () => false) === DONE;
}

export const FILE_SHIFT = { module: import.meta.url, run: fileShift };
