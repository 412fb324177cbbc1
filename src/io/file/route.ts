// How a plan's packed bytes are shared among the workers.
import { clamp, KiB, roundUp } from "../../base/bytes.js";
import type { WorkerTask } from "../../device/workers.js";
import type { Route } from "../../memory/copy/parallel.js";
import { PAGE_BYTES, workerPieceBytes } from "../../memory/copy/plan.js";
import type { Shift } from "../../memory/copy/shift.js";
import type { Runtime } from "../../memory/runtime.js";
import { type Runs, runAt } from "./plan.js";
import type { FarFile } from "./segments.js";

const LEAST_PIECE_BYTES = 256 * KiB;
const [LEAST_RUNS_PER_PIECE, MOST_RUNS_PER_PIECE] = [32, 512];

/** A short transfer is cut finer, so that every worker gets `piecesPerWorker`. */
export function fileRoute<Far extends FarFile>(
  runtime: Runtime,
  task: WorkerTask<Shift<Far>, void>,
  local: Far,
  errorFor: (outcome: number, failedAt: number) => Error,
  piecesPerWorker = 1,
): Route<Far> {
  const { runs, failedAt } = share(local.runs);
  const { positions } = runs;
  const pieces = piecesPerWorker * runtime.backend.workers.count;
  const most = workerPieceBytes(runtime, runtime.shared.settings.files?.taskBytes);
  const even = roundUp((positions.at(-1) as number) / pieces, PAGE_BYTES);
  const runsPerPiece = clamp(
    Math.ceil(runs.offsets.length / pieces),
    LEAST_RUNS_PER_PIECE,
    MOST_RUNS_PER_PIECE,
  );
  return {
    task,
    far: { ...local, runs, failedAt },
    direction: local.verb === "read" ? "upload" : "download",
    pieceBytes: clamp(even, LEAST_PIECE_BYTES, most - (most % PAGE_BYTES)),
    pieceLimit: (position) => positions[runAt(runs, position) + runsPerPiece] ?? Infinity,
    errorFor: (outcome) => errorFor(outcome, failedAt[0] as number),
  };
}

function share({ offsets, positions }: Runs): Pick<FarFile, "runs" | "failedAt"> {
  const count = offsets.length;
  const all = new Float64Array(new SharedArrayBuffer(8 * (2 * count + 2)));
  all.set(offsets, 1);
  all.set(positions, 1 + count);
  return {
    failedAt: all.subarray(0, 1),
    runs: { offsets: all.subarray(1, 1 + count), positions: all.subarray(1 + count) },
  };
}
