// Reads all the rows into one table, a record batch for each window.
//
// Types are guessed from the first rows. Each conversion reports what it really saw, and only the
// columns that were guessed wrong are converted again: at once in the window that showed it, and
// from the source, at the end, in earlier ones.
import { TaskWindow } from "../base/lifetime.js";
import type { Stream } from "../device/stream.js";
import { changedError } from "../io/file-errors.js";
import { disposeChunk } from "../table/chunks.js";
import type { ColumnChunk } from "../table/types.js";
import { atLine } from "./faults.js";
import { type Reader, WINDOWS_IN_FLIGHT } from "./reader.js";
import type { ColumnPlan } from "./readings.js";
import { type CsvTable, disposeChunks, tableOf } from "./table.js";
import { type Origin, type Part, rowsAgain, type Step } from "./walk.js";

/** The arrays are by column. */
interface Batch {
  readonly origin: Origin;
  readonly chunks: (ColumnChunk | undefined)[];
  readonly readings: Int32Array;
  readonly watched: Set<number>;
  /** The plans that all its columns are known to follow. */
  plans?: readonly ColumnPlan[];
}

export async function readWhole(reader: Reader): Promise<CsvTable> {
  const batches: Batch[] = [];
  const { length } = reader.columns.names;
  try {
    await reader.forEach(reader.steps({ index: 0, count: 1 }), (step, stream) => {
      const readings = new Int32Array(length).fill(-1);
      const batch = {
        origin: step.origin,
        chunks: new Array(length),
        readings,
        watched: new Set<number>(),
      };
      batches.push(batch);
      return settle(reader, batch, step, stream);
    });
    const stale = (): Batch[] => batches.filter((batch) => wrongColumns(reader, batch).length > 0);
    await mend(reader, stale());
    // Only a source that changed between the two passes can have shown new kinds in the second.
    const [changed] = stale();
    if (changed) throw changedError(changed.origin.part.file);
    reader.context.signal.throwIfAborted();
    return tableOf(
      reader,
      batches.splice(0).map(({ origin, chunks }) => ({ numRows: origin.numRows, chunks })),
    );
  } finally {
    for (const { chunks } of batches) disposeChunks(chunks);
  }
}

function wrongColumns({ columns }: Reader, batch: Batch): number[] {
  const { plans, kept } = columns;
  if (batch.plans === plans) return [];
  const wrong = kept.filter((column) => batch.readings[column] !== plans[column]?.reading);
  if (wrong.length === 0) batch.plans = plans;
  return wrong;
}

/** Converts until every column has the type that is best known. */
async function settle(reader: Reader, batch: Batch, step: Step, stream: Stream): Promise<void> {
  const { chunks, readings, watched } = batch;
  for (
    let wrong = wrongColumns(reader, batch);
    wrong.length > 0;
    wrong = wrongColumns(reader, batch)
  ) {
    const unseen = wrong.filter(
      (column) => reader.columns.isWatched(column) && !watched.has(column),
    );
    await reader.convert(step, stream, wrong, (column, { reading }, chunk) => {
      const replaced = chunks[column];
      if (replaced) disposeChunk(replaced);
      chunks[column] = chunk;
      readings[column] = reading;
    });
    for (const column of unseen) watched.add(column);
    await reader.watch(step, stream, unseen, true);
  }
}

async function mend(reader: Reader, stale: readonly Batch[]): Promise<void> {
  const { context } = reader;
  const byPart = new Map<Part, Batch[]>(stale.map(({ origin }) => [origin.part, []]));
  for (const batch of stale) byPart.get(batch.origin.part)?.push(batch);
  for (const [part, batches] of byPart) {
    await using open = await part.input.open(context.signal);
    await using mending = new TaskWindow(WINDOWS_IN_FLIGHT);
    const mendOne = async (batch: Batch): Promise<void> => {
      const { origin } = batch;
      const rows = await atLine(
        part.file,
        origin.start.line,
        rowsAgain(context, open.source, origin),
      );
      await reader.workOn({ origin, rows }, (step, stream) => settle(reader, batch, step, stream));
    };
    for (const batch of batches) await mending.add(mendOne(batch));
    await mending.finish().finally(() => open.source.checkUnchanged());
  }
}
