// What readCsv and readCsvBatches both do to the rows of their files.
import { clamp } from "../base/bytes.js";
import { TaskWindow } from "../base/lifetime.js";
import type { Progress } from "../base/progress.js";
import type { Stream } from "../device/stream.js";
import { Columns } from "./columns.js";
import type { ReadContext } from "./context.js";
import { convertColumns } from "./convert.js";
import type { ConvertedRows } from "./converted.js";
import { atLine } from "./faults.js";
import { describeMisfit } from "./misfit.js";
import { Notes } from "./notes.js";
import type { ColumnPlan } from "./readings.js";
import type { PlannedRead } from "./split/planned.js";
import { type Tally, tallyColumns } from "./tally.js";
import { type Section, type Step, type Walk, walk } from "./walk.js";

export const WINDOWS_IN_FLIGHT = 3;

/** One of the passes over the rows that progress counts. */
export interface Pass {
  readonly index: number;
  readonly count: number;
}

export class Reader {
  readonly columns: Columns;
  readonly notes: Notes;

  constructor(
    readonly context: ReadContext,
    readonly sections: readonly Section[],
    readonly planned?: PlannedRead,
  ) {
    this.columns = new Columns(sections, context.settings, planned?.verdicts);
    this.notes = new Notes(sections, this.columns);
  }

  /** Only the last pass takes notes on rows. One without a number reports no progress. */
  steps(
    pass?: Pass,
    more: Partial<Pick<Walk, "mostRows" | "onWindow">> = {},
  ): AsyncGenerator<Step, void> {
    const { context, sections, notes } = this;
    const { mostRows: limit = Number.POSITIVE_INFINITY, onWindow } = more;
    const { maxRows = limit, chunkBytes } = context.settings;
    const isLast = pass && pass.index === pass.count - 1;
    return walk(context, sections, {
      mostRows: Math.min(limit, maxRows),
      columns: this.columns.kept.length,
      chunkBytes,
      plannedRows: this.planned?.numRows,
      onWindow,
      onPosition: pass && this.#progressOf(pass),
      onBadRows: isLast ? notes.addBadRows.bind(notes) : undefined,
      onLastRow: isLast ? notes.addLastRow.bind(notes, context) : undefined,
    });
  }

  /** Works on several steps at once, while the next are scanned. The first error in the file wins. */
  async forEach(
    steps: AsyncGenerator<Step, void>,
    work: (step: Step, stream: Stream) => Promise<void>,
  ): Promise<void> {
    await using running = new TaskWindow(WINDOWS_IN_FLIGHT);
    let hasWorkFailed = false;
    try {
      for await (const step of steps) {
        hasWorkFailed = true;
        await running.add(this.workOn(step, work));
        hasWorkFailed = false;
      }
    } finally {
      if (!hasWorkFailed) await running.finish();
    }
  }

  /** Gives the work a stream of its own, and disposes of the step's rows after it. */
  async workOn<T>(step: Step, work: (step: Step, stream: Stream) => Promise<T>): Promise<T> {
    using _rows = step.rows;
    await using stream = this.context.runtime.stream();
    return await atLine(step.origin.section.file, step.origin.start.line, work(step, stream));
  }

  /** Converts columns by their present plans, and learns from their values. */
  async convert(
    step: Step,
    stream: Stream,
    wanted: readonly number[],
    into?: ConvertedRows,
  ): Promise<void> {
    if (wanted.length === 0) return;
    const { context, columns } = this;
    const { plans, kinds } = columns;
    const request = {
      columns: wanted,
      plans,
      kinds,
      fieldOf: columns.fieldsIn(step.origin.section),
    };
    const conversion = await convertColumns(context, stream, step.rows, request);
    using _unwanted = into ? undefined : conversion;
    into?.add(conversion);
    const suspects: number[] = [];
    for (let index = 0; index < wanted.length; index++) {
      const column = conversion.columns[index] as number;
      const found = conversion.kindsAt(index);
      if (found & (plans[column] as ColumnPlan).refused) suspects.push(column);
      columns.learn(column, found);
    }
    if (suspects.length > 0) throw await describeMisfit(context, stream, step, columns, suspects);
  }

  /** Learns from the values of text columns, which converting them does not look at. */
  async watch(
    step: Step,
    stream: Stream,
    watched: readonly number[],
    takesNotes: boolean,
  ): Promise<void> {
    if (watched.length === 0) return;
    using tally = await this.tally(step, stream, watched);
    if (takesNotes) await this.notes.addTally(this.context, stream, step, watched, tally);
  }

  /** Learns from all the values, and keeps none. */
  async examine(step: Step, stream: Stream, takesNotes: boolean): Promise<void> {
    const { columns } = this;
    const isText = (column: number): boolean => (columns.plans[column] as ColumnPlan).isText;
    const typed = columns.kept.filter((column) => !isText(column));
    const kinds = columns.kinds.slice();
    // Taken first, as converting may turn a typed column to text, whose values it has then seen.
    const { watched } = columns;
    await this.convert(step, stream, typed);
    const turned = takesNotes ? typed.filter(isText) : [];
    for (const column of turned) this.notes.addEarlierKinds(column, kinds[column] as number);
    await this.watch(step, stream, [...watched, ...turned], takesNotes);
  }

  /** It learns from the values too. */
  async tally({ origin, rows }: Step, stream: Stream, wanted: readonly number[]): Promise<Tally> {
    const { context, columns } = this;
    const { reading } = columns.planner.neutral;
    const fieldOf = columns.fieldsIn(origin.section);
    const tally = await tallyColumns(context, stream, rows, wanted, fieldOf, () => reading);
    wanted.forEach((column, index) => void columns.learn(column, tally.kindsAt(index)));
    return tally;
  }

  #progressOf({ index, count }: Pass): Walk["onPosition"] {
    const { onProgress } = this.context.settings;
    if (!onProgress) return undefined;
    const sizeOf = (section: Section): number => progressIn(section, 0).totalBytes;
    const sumOf = (sections: readonly Section[]): number =>
      sections.reduce((sum, section) => sum + sizeOf(section), 0);
    let [before, totalBytes] = [0, Number.POSITIVE_INFINITY];
    return (section, position) => {
      if (!Number.isFinite(totalBytes)) totalBytes = sumOf(this.sections);
      const { doneBytes: inSection } = progressIn(section, position);
      const done = before + inSection;
      // A stream that was left early has no size.
      if (!Number.isFinite(done)) return;
      if (position === Number.POSITIVE_INFINITY) before = done;
      const doneBytes = Math.floor((done + (index > 0 ? index * totalBytes : 0)) / count);
      if (Number.isFinite(doneBytes)) onProgress({ doneBytes, totalBytes });
    };
  }
}

function progressIn({ input, start, end }: Section, position: number): Progress {
  if (end === undefined) return input.progressAt(position);
  const totalBytes = end - start.position;
  return { doneBytes: clamp(position - start.position, 0, totalBytes), totalBytes };
}
