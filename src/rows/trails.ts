// Finds the rows of Spark's stream, by joining the trails of kernels/rows/trails.cu.
import { counted } from "../base/text.js";
import { blocksForWarps } from "../device/grid.js";
import { MirroredArray } from "../memory/mirror.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import {
  MOST_BATCH_BYTES,
  PREFIX_BYTES,
  ROWS_MODULE,
  STOP,
  STRETCH_BYTES,
  TRAIL,
} from "./contract.js";
import { RowError, wrongSize } from "./faults.js";
import { WAVES } from "./job.js";
import type { Plan } from "./plan.js";

/** What Spark's driver puts after the last row: -1. */
const END_MARK = 2 ** 32 - 1;

/** Rows of the stream that fit one batch. */
export class FoundBatch {
  numRows = 0;
  /** Without their sizes. */
  byteLength = 0;
  /** The words of a TRAIL_MARK at each end of each trail. */
  readonly marks = [0, 0];

  get room(): number {
    return MOST_BATCH_BYTES - this.byteLength;
  }

  /** Takes the trail whose record starts at the word `at`, if it fits. Returns the bytes taken. */
  take(trails: Uint32Array, at: number): number {
    const [rows, bytes] = [
      trails[at + TRAIL.at.rows] as number,
      trails[at + TRAIL.at.bytes] as number,
    ];
    if (rows === 0 || bytes - PREFIX_BYTES * rows > this.room) return 0;
    this.numRows += rows;
    this.byteLength += bytes - PREFIX_BYTES * rows;
    this.marks.push(this.numRows, this.byteLength);
    return bytes;
  }
}

/** The batches lie back to back from the stream's start, and with a fault they end at its row. */
export async function findRows(
  runtime: Runtime,
  plan: Plan,
  framed: Span,
  signal: AbortSignal,
): Promise<{ batches: FoundBatch[]; fault?: RowError }> {
  const length = framed.byteLength;
  if (length === 0) return { batches: [] };
  const follow = async (known: number, room: number, count: number): Promise<Uint32Array> => {
    signal.throwIfAborted();
    using trails = new MirroredArray(runtime.allocateForJobs(4 * TRAIL.words * count), Uint32Array);
    await using stream = runtime.stream();
    stream.launch(
      runtime.kernel(ROWS_MODULE, "rowsFindTrails"),
      {
        blocks: blocksForWarps(runtime.backend.geometry, count, WAVES),
        bytes: count * STRETCH_BYTES,
      },
      [framed, length, plan.rowBytes ?? 0, plan.fixedBytes, known, room, trails.onDevice, count],
    );
    trails.bringBack(stream);
    await stream.synchronize();
    return trails.host.slice();
  };

  const guesses = await follow(0, MOST_BATCH_BYTES, Math.ceil(length / STRETCH_BYTES));
  const batches = [new FoundBatch()];
  let problem: string | undefined;
  for (let position = 0; position < length;) {
    const batch = batches.at(-1) as FoundBatch;
    const at = TRAIL.words * Math.floor(position / STRETCH_BYTES);
    const isRight = guesses[at + TRAIL.at.start] === position % STRETCH_BYTES;
    const taken = isRight ? batch.take(guesses, at) : 0;
    position += taken;
    if (taken > 0) continue;

    const sure = await follow(position, batch.room, 1);
    position += batch.take(sure, 0);
    const { stop, size } = TRAIL.read(sure);
    if (stop === STOP.NO_ROOM) {
      batches.push(new FoundBatch());
    } else if (stop !== STOP.NONE) {
      problem = problemOf(plan, stop, size, length - position - PREFIX_BYTES);
      break;
    }
  }
  const numRows = batches.reduce((rows, batch) => rows + batch.numRows, 0);
  return {
    batches: batches.filter((batch) => batch.numRows > 0),
    fault: problem === undefined ? undefined : new RowError(numRows, problem),
  };
}

/** `rest` is how many of the stream's bytes follow the size. */
function problemOf(plan: Plan, stop: number, size: number, rest: number): string | undefined {
  if (stop === STOP.NO_SIZE) return "the stream ends in the middle of its size";
  if (stop === STOP.CUT_SHORT)
    return `the stream ends ${counted(size - rest, "byte")} before the row does`;
  if (size !== END_MARK) return `${wrongSize(plan)}, and the stream says ${size | 0}`;
  return rest > 0 ? "the stream goes on after its end mark, the size -1" : undefined;
}
