// How a plan's packed bytes are shared among the workers.
import { clamp, KiB, roundUp } from "../../base/bytes.js";
import type { WorkerTask } from "../../device/workers.js";
import type { Route } from "../../memory/copy/parallel.js";
import { PAGE_BYTES, workerPieceBytes } from "../../memory/copy/plan.js";
import type { Shift } from "../../memory/copy/shift.js";
import type { Runtime } from "../../memory/runtime.js";
import { type Runs, runAt } from "./plan.js";
import type { FarFile } from "./segments.js";

/** A short transfer is cut finer, so that the link starts early and the workers end together. */
const PIECES_PER_WORKER = 2;
const LEAST_PIECE_BYTES = 256 * KiB;
const MOST_RUNS_PER_PIECE = 256;

export function fileRoute<Far extends FarFile>(
  runtime: Runtime,
  task: WorkerTask<Shift<Far>, void>,
  local: Far,
  errorFor: (outcome: number, failedAt: number) => Error,
): Route<Far> {
  const { runs, failedAt } = share(local.runs);
  const { positions } = runs;
  const K = (globalThis as any).K;
  const pieces = (K?.ppw ?? PIECES_PER_WORKER) * runtime.backend.workers.count;
  const most = workerPieceBytes(runtime, K?.task ?? runtime.shared.settings.files?.taskBytes);
  const even = roundUp((positions.at(-1) as number) / pieces, PAGE_BYTES);
  const runsPerPiece = clamp(
    Math.ceil(runs.offsets.length / pieces),
    32,
    K?.runs ?? MOST_RUNS_PER_PIECE,
  );
  return {
    task,
    far: { ...local, runs, failedAt, K },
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
