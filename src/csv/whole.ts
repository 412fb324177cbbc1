// Reads all the rows into one table, a record batch for each window.
//
// Types are guessed from the first rows. Each conversion reports what it really saw, and only the
// columns that were guessed wrong are converted again: at once in the window that showed it, and
// from the source, at the end, in earlier ones.
import { oneAhead, TaskWindow } from "../base/lifetime.js";
import type { Stream } from "../device/stream.js";
import { changedError } from "../io/file-errors.js";
import { ConvertedRows } from "./converted.js";
import { atLine } from "./faults.js";
import { type Reader, WINDOWS_IN_FLIGHT } from "./reader.js";
import type { ColumnPlan } from "./readings.js";
import { survey } from "./survey.js";
import { type CsvTable, tableOf } from "./table.js";
import { type Origin, rowsAgain, type Section, type Step } from "./walk.js";

interface Batch {
  readonly origin: Origin;
  readonly converted: ConvertedRows;
  /** The plans that its columns follow. */
  plans?: readonly ColumnPlan[];
  /** The columns that the notes have seen. */
  readonly watched: Set<number>;
}

export async function readWhole(reader: Reader): Promise<CsvTable> {
  using scope = new DisposableStack();
  const batches: Batch[] = [];
  await reader.forEach(surveyedSteps(reader), (step, stream) => {
    const converted = scope.use(new ConvertedRows(step.origin.numRows));
    const batch = { origin: step.origin, converted, watched: new Set<number>() };
    batches.push(batch);
    return settle(reader, batch, step, stream);
  });
  const stale = (): Batch[] => batches.filter((batch) => wrongColumns(reader, batch).length > 0);
  await mend(reader, stale());
  // Only a source that changed between the two passes can have shown new kinds in the second.
  const [changed] = stale();
  if (changed) throw changedError(changed.origin.section.file);
  reader.context.signal.throwIfAborted();
  scope.move();
  return tableOf(
    reader,
    batches.map(({ converted }) => converted),
  );
}

/** The first window nearly always holds the first rows, which saves scanning them twice. */
async function* surveyedSteps(reader: Reader): AsyncGenerator<Step, void> {
  let isFirst = true;
  for await (const step of oneAhead(reader.steps({ index: 0, count: 1 }), (early) => early.rows)) {
    using unsent = new DisposableStack();
    unsent.use(step.rows);
    if (isFirst) await survey(reader, step);
    isFirst = false;
    unsent.move();
    yield step;
  }
}

function wrongColumns({ columns }: Reader, { plans: followed }: Batch): readonly number[] {
  const { plans, kept } = columns;
  if (!followed) return kept;
  if (followed === plans) return [];
  return kept.filter((column) => followed[column]?.reading !== plans[column]?.reading);
}

/** Converts until every column has the type that is best known. */
async function settle(reader: Reader, batch: Batch, step: Step, stream: Stream): Promise<void> {
  for (;;) {
    const wrong = wrongColumns(reader, batch);
    batch.plans = reader.columns.plans;
    if (wrong.length === 0) return;
    const unseen = reader.columns.watched.filter((column) => !batch.watched.has(column));
    await reader.convert(step, stream, wrong, batch.converted);
    for (const column of unseen) batch.watched.add(column);
    await reader.watch(step, stream, unseen, true);
  }
}

async function mend(reader: Reader, stale: readonly Batch[]): Promise<void> {
  const { context } = reader;
  const bySection = new Map<Section, Batch[]>(stale.map(({ origin }) => [origin.section, []]));
  for (const batch of stale) bySection.get(batch.origin.section)?.push(batch);
  for (const [section, batches] of bySection) {
    await using open = await section.input.open(context.signal);
    await using mending = new TaskWindow(WINDOWS_IN_FLIGHT);
    const mendOne = async (batch: Batch): Promise<void> => {
      const { origin } = batch;
      const rows = await atLine(
        section.file,
        origin.start.line,
        rowsAgain(context, open.source, origin),
      );
      await reader.workOn({ origin, rows }, (step, stream) => settle(reader, batch, step, stream));
    };
    for (const batch of batches) await mending.add(mendOne(batch));
    await mending.finish().finally(() => open.source.checkUnchanged());
  }
}
