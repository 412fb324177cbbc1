// A worker's reads and writes of a file's runs with cuFile.
import { rangesOf } from "../../base/bytes.js";
import { enter } from "../../device/cuda/checked.js";
import { DONE } from "../../memory/copy/piece-board.js";
import { type Shift, workShift } from "../../memory/copy/shift.js";
import { count } from "../file/counters.js";
import {
  type FarFile,
  type FileCall,
  PieceCalls,
  type Segment,
  Segments,
} from "../file/segments.js";
import { resultOf } from "../file/system-calls.js";
import { Batch } from "./batch.js";
import { cuFile } from "./raw.js";
import type { CuFileTarget } from "./tasks.js";

export interface FarCuFile extends FarFile {
  readonly cuFile: CuFileTarget;
}

/** Setting a batch up costs more than a few single calls do. */
const LEAST_BATCHED = 4;

export function cuFileShift(shift: Shift<FarCuFile>): void {
  const { far } = shift;
  const { context, handle, registeredBase, batchLimit } = far.cuFile;
  enter(context);
  const transfer = cuFile(far.verb === "read" ? "cuFileRead" : "cuFileWrite");
  const call: FileCall = (address, byteLength, offset) => {
    const base = registeredBase ?? address;
    return resultOf(transfer(handle, base, byteLength, offset, address - base));
  };
  using batch = new Batch(far.verb, far.cuFile);

  workShift(shift, (piece, isCancelled) => {
    using calls = new PieceCalls(far, call, "cuFileCalls");
    const segments = new Segments(far.runs, piece);
    if (segments.left < LEAST_BATCHED || batchLimit === 0)
      return calls.moveAll(segments, isCancelled);
    for (const { length } of rangesOf(segments.left, batchLimit)) {
      if (isCancelled()) break;
      const outcome = moveBatch(far, batch, calls, take(segments, length));
      if (outcome !== DONE) return outcome;
    }
    return DONE;
  });
}

function take(segments: Segments, wanted: number): Segment[] {
  return Array.from({ length: wanted }, () => {
    segments.next();
    return { offset: segments.offset, length: segments.length, address: segments.address };
  });
}

/** Single calls finish what the batch left, or tell why that cannot be done. */
function moveBatch(far: FarFile, batch: Batch, calls: PieceCalls, segments: Segment[]): number {
  const moved = batch.run(segments);
  if (moved) {
    calls.calls++;
    count(far.counters, "cuFileBatches", 1);
  }
  for (const [index, segment] of segments.entries()) {
    const done = moved?.[index] ?? 0;
    calls.bytes += done;
    const outcome = calls.move(segment, done);
    if (outcome !== DONE) return outcome;
  }
  return DONE;
}

export const CUFILE_SHIFT = { module: import.meta.url, run: cuFileShift };
