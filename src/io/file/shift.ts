// Reads and writes of a file's runs with system calls.
import { closeSync, openSync } from "node:fs";
import { constants } from "node:os";
import { addressOf } from "../../device/host-memory.js";
import { libc } from "../../device/libc.js";
import { passGate } from "../../memory/copy/gate.js";
import { DONE, type Piece } from "../../memory/copy/piece-board.js";
import { type Move, type Shift, workShift } from "../../memory/copy/shift.js";
import { pathOfDescriptor } from "../descriptor.js";
import { count } from "./counters.js";
import { type FarFile, PieceCalls, Segments } from "./segments.js";
import { prefetch, reading, readingCached, writing } from "./system-calls.js";

/** With this many runs, it pays to ask for them ahead and to have a descriptor of one's own. */
const MANY_RUNS = 16;
const RUNS_FOR_OWN_DESCRIPTOR = 1024;

export interface FarDescriptor extends FarFile {
  /** Present for reads into an array that may be freed meanwhile. */
  readonly gate?: SharedArrayBuffer;
}

export function fileShift(shift: Shift<FarDescriptor>): void {
  using scope = new DisposableStack();
  let move: Move | undefined;
  // Only while a worker holds a piece is the file sure to be open.
  const begin = (): Move => {
    const own = ownDescriptor(shift.far);
    const far = own ? { ...shift.far, fd: scope.use(own).fd } : shift.far;
    return far.gate ? readingThrough(far.gate, far) : moving(far);
  };
  workShift(shift, (piece, isCancelled) => {
    move ??= begin();
    return move(piece, isCancelled);
  });
}

function moving(far: FarFile): Move {
  const call = far.verb === "read" ? reading(far.fd) : writing(far.fd);
  return (piece, isCancelled) => {
    const segments = new Segments(far.runs, piece);
    using calls = new PieceCalls(far, call, "systemCalls");
    if (far.usesCache && segments.left >= MANY_RUNS) calls.calls += prefetchIfCold(far, piece);
    return calls.moveAll(segments, isCancelled);
  };
}

/** The calling thread waits while the gate is open, so only what is cached is read inside it. */
function readingThrough(gate: SharedArrayBuffer, far: FarFile): Move {
  const move = moving(far);
  let own = Buffer.alloc(0);
  let isCached = far.usesCache;
  return (piece, isCancelled) => {
    if (isCached) passGate(gate, () => (isCached = isCancelled() || tryCached(far, piece)));
    if (isCached) return DONE;
    if (own.length < piece.length) own = Buffer.allocUnsafeSlow(piece.length);
    const outcome = move({ ...piece, address: addressOf(own) }, isCancelled);
    if (outcome !== DONE) return outcome;
    passGate(gate, () => isCancelled() || libc().copyFrom(piece.address, own, piece.length));
    return DONE;
  };
}

/** Threads that share a descriptor fight over its counters at every call. */
function ownDescriptor(far: FarFile): ({ fd: number } & Disposable) | undefined {
  if (!far.usesCache || far.runs.offsets.length < RUNS_FOR_OWN_DESCRIPTOR) return undefined;
  try {
    const fd = openSync(pathOfDescriptor(far.fd), "r");
    return { fd, [Symbol.dispose]: () => closeSync(fd) };
  } catch {
    return undefined;
  }
}

/** A disk serves many requests at once far faster than one after another. Returns the calls made. */
function prefetchIfCold(far: FarFile, piece: Piece): number {
  const { fd } = far;
  const segments = new Segments(far.runs, piece);
  segments.next();
  let calls = 1;
  if (readingCached(fd)(segments.address, 1, segments.offset) !== -constants.errno.EAGAIN) return 1;
  for (; segments.next(); calls++) prefetch(fd, segments.offset, segments.length);
  return calls;
}

/** Reads the piece if the page cache has all of it. */
export function tryCached(far: FarFile, piece: Piece): boolean {
  using calls = new PieceCalls(far, readingCached(far.fd), "systemCalls");
  if (calls.moveAll(new Segments(far.runs, piece), () => false) === DONE) return true;
  count(far.counters, "bytesWasted", calls.bytes); // They will be read again.
  return false;
}

export const FILE_SHIFT = { module: import.meta.url, run: fileShift };
