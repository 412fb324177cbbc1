// Framing, values and UTF-8 are checked in passes, so a later pass may know of an earlier row.
import { download } from "../memory/copy/download.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { disposeChunk } from "../table/chunks.js";
import type { RecordBatch } from "../table/types.js";
import { RowError } from "./faults.js";
import type { RowBatch } from "./rows.js";

/** Rows on the device. With a fault, they may end at its row. */
export interface Fetched {
  readonly batches: readonly RowBatch<Span>[];
  readonly fault?: RowError;
}

/** After a fault, the rows before it are read alone, so that the error is the first bad row's. */
export async function readToFirstFault(
  runtime: Runtime,
  { batches, fault }: Fetched,
  read: (batches: readonly RowBatch<Span>[]) => Promise<RecordBatch[]>,
  signal: AbortSignal,
): Promise<RecordBatch[]> {
  const outcome = fault ?? (await read(batches).catch(asFault));
  if (!(outcome instanceof RowError)) return outcome;
  const before = await rowsBefore(runtime, batches, outcome.row, signal);
  const sound = await readToFirstFault(runtime, { batches: before }, read, signal);
  for (const { columns } of sound) columns.forEach(disposeChunk);
  throw outcome;
}

function asFault(error: unknown): RowError {
  if (error instanceof RowError) return error;
  throw error;
}

async function rowsBefore(
  runtime: Runtime,
  batches: readonly RowBatch<Span>[],
  row: number,
  signal: AbortSignal,
): Promise<RowBatch<Span>[]> {
  const before: RowBatch<Span>[] = [];
  let left = row;
  for (const batch of batches) {
    if (left === 0) break;
    before.push(left < batch.numRows ? await frontOf(runtime, batch, left, signal) : batch);
    left -= Math.min(left, batch.numRows);
  }
  return before;
}

async function frontOf(
  runtime: Runtime,
  { offsets, data }: RowBatch<Span>,
  numRows: number,
  signal: AbortSignal,
): Promise<RowBatch<Span>> {
  const end = Buffer.from(await download(runtime, offsets.part(4 * numRows, 4), signal));
  return {
    numRows,
    offsets: offsets.part(0, 4 * (numRows + 1)),
    data: data.part(0, Math.min(end.readUInt32LE(), data.byteLength)),
  };
}
