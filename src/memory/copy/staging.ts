// Copies between ordinary memory and colfeed's, made by the calling thread.
import { setImmediate } from "node:timers/promises";
import { rangesOf, roundUp } from "../../base/bytes.js";
import { UsageError } from "../../base/errors.js";
import { TaskWindow } from "../../base/lifetime.js";
import type { Direction } from "../../device/backend.js";
import { libc } from "../../device/libc.js";
import type { HostRange, Place } from "../handle.js";
import type { Span } from "../pool/allocation.js";
import type { Runtime } from "../runtime.js";
import { CopyList } from "./copy-list.js";
import { threadPieceBytes } from "./plan.js";

/** A copy with ordinary memory on one side. Both sides have the same length. */
export interface Crossing {
  readonly direction: Direction;
  readonly host: HostRange;
  readonly span: Span;
}

export function crossingOf(to: Place, from: Place): Crossing {
  if (from.isOrdinary && !to.isOrdinary) return { direction: "upload", host: from, span: to };
  if (to.isOrdinary && !from.isOrdinary) return { direction: "download", host: to, span: from };
  throw new UsageError("both sides are ordinary arrays: use their set() method");
}

const PIECES_UNDER_WAY = 3;
const PACKING = 8;

/** Several pieces are under way, so the device's copy of one overlaps the host's of the next. */
export async function copyOnThisThread(
  runtime: Runtime,
  crossings: readonly Crossing[],
  signal: AbortSignal,
): Promise<void> {
  await using window = new TaskWindow(PIECES_UNDER_WAY);
  for (const piece of piecesOf(crossings, threadPieceBytes(runtime))) {
    await window.add(runtime.stagingTurns(copyPiece, runtime, piece, signal));
  }
  await window.finish();
}

/** Cuts long crossings up, and puts short ones together. */
function* piecesOf(crossings: readonly Crossing[], pieceBytes: number): Generator<Crossing[]> {
  let piece: Crossing[] = [];
  let filled = 0;
  for (const { direction, host, span } of crossings) {
    for (const { offset, length } of rangesOf(span.byteLength, pieceBytes)) {
      if (filled + length > pieceBytes) {
        yield piece;
        [piece, filled] = [[], 0];
      }
      piece.push({ direction, host: host.part(offset, length), span: span.part(offset, length) });
      filled += roundUp(length, PACKING);
    }
  }
  if (piece.length > 0) yield piece;
}

async function copyPiece(runtime: Runtime, piece: Crossing[], signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  if (runtime.backend.hostReachesDevice || piece.every(({ span }) => span.isPinned)) {
    for (const crossing of piece) copyOnHost(crossing, crossing.span.address);
    await setImmediate();
    return;
  }

  runtime.copies.staged++;
  let size = 0;
  const starts = piece.map(({ span }) => {
    const start = size;
    size += roundUp(span.byteLength, PACKING);
    return start;
  });
  using staged = runtime.allocatePinned(size);
  await using stream = runtime.stream();
  using list = new CopyList(runtime, piece.length);
  piece.forEach((crossing, index) => {
    const { direction, span } = crossing;
    const slot = staged.span.part(starts[index] as number, span.byteLength);
    if (direction === "upload") copyOnHost(crossing, slot.address);
    const [to, from] = direction === "upload" ? [span, slot] : [slot, span];
    list.add(to, 0, from, 0, span.byteLength);
  });
  list.enqueue(stream);
  await stream.synchronize();
  piece.forEach((crossing, index) => {
    if (crossing.direction === "upload") return;
    copyOnHost(crossing, staged.address + (starts[index] as number));
  });
}

function copyOnHost({ direction, host }: Crossing, address: number): void {
  if (direction === "upload") libc().copyFrom(address, host.bytes, host.byteLength);
  else libc().copyInto(host.bytes, address, host.byteLength);
}
