// Reads the rows below the header, a record batch for each window.
//
// Types are guessed from the first rows. Each conversion reports what it really saw, and only the
// columns that were guessed wrong are converted again: at once in the window that showed it, and
// from the source, at the end, in earlier ones.
import { Scope, TaskWindow } from "../base/lifetime.js";
import type { Stream } from "../device/stream.js";
import { changedError } from "../io/file-errors.js";
import { disposeChunk } from "../table/chunks.js";
import type { RecordBatch } from "../table/types.js";
import type { Place, ReadContext } from "./context.js";
import {
  type ColumnRequest,
  type ConvertedColumn,
  convertColumns,
  surveyColumns,
  targetFor,
} from "./convert.js";
import { atLine } from "./faults.js";
import { dataRows, firstRows, type Rows } from "./rows.js";
import { Scanner } from "./scanner.js";

const SURVEY_ROWS = 1024;
const WINDOWS_IN_FLIGHT = 3;

interface Batch {
  readonly start: Place;
  readonly end: number;
  readonly numRows: number;
  /** Sparse until the batch has been converted. */
  readonly columns: ConvertedColumn[];
}

/** Owns its batches until `take` hands them over. */
export class BatchReader implements Disposable {
  /** The kinds of value seen in each column. */
  kinds: number[];
  #batches: Batch[] = [];

  constructor(
    private readonly context: ReadContext,
    /** Just past the header. */
    private readonly scanner: Scanner,
  ) {
    this.kinds = scanner.names.map(() => 0);
  }

  async readAll(onPosition: (position: number) => void): Promise<void> {
    await this.#firstPass(onPosition);
    const stale = this.#batches.filter((batch) => this.#wrongColumns(batch).length > 0);
    if (stale.length === 0) return;
    await using mending = new TaskWindow(WINDOWS_IN_FLIGHT);
    for (const batch of stale) await mending.add(this.#readAgain(batch));
    await mending.finish();
    // Only a source that changed between the two passes can have shown new kinds in the second.
    if (this.#batches.some((batch) => this.#wrongColumns(batch).length > 0)) {
      throw changedError(this.context.source.name);
    }
  }

  take(): RecordBatch[] {
    return this.#batches.splice(0).map(({ numRows, columns }) => ({
      numRows,
      columns: columns.map(({ chunk }) => chunk),
    }));
  }

  [Symbol.dispose](): void {
    for (const { columns } of this.take()) columns.forEach(disposeChunk);
  }

  async #firstPass(onPosition: (position: number) => void): Promise<void> {
    const { context, scanner } = this;
    // Each window is converted on a stream of its own while the next ones are scanned.
    await using converting = new TaskWindow(WINDOWS_IN_FLIGHT);
    // Everything else waits for the scans, which can only run one after another.
    await using stream = context.runtime.stream("urgent");
    while (!scanner.isDone) {
      const start = scanner.place;
      using scope = new Scope();
      const isFirst = this.#batches.length === 0;
      const rows = await this.#at(start, () => this.#nextRows(scanner, stream, scope, isFirst));
      if (rows) {
        if (isFirst) await this.#at(start, () => this.#survey(stream, rows));
        const batch = { start, end: scanner.place.position, numRows: rows.count, columns: [] };
        this.#batches.push(batch);
        await converting.add(this.#at(start, () => this.#convert(batch, rows, scope.move())));
      }
      onPosition(scanner.isDone ? context.source.size : scanner.place.position);
    }
    await converting.finish();
  }

  /** The rows of the next window, complete on the device and held by `scope`, if it has any. */
  async #nextRows(
    scanner: Scanner,
    stream: Stream,
    scope: Scope,
    isFirst: boolean,
  ): Promise<Rows | undefined> {
    const scanned = scope.use(await scanner.next(stream));
    if (scanned.summary.filled === 0) return undefined;
    const rows = scope.use(dataRows(this.context, stream, scanned, this.kinds.length, !isFirst));
    await stream.synchronize();
    return rows;
  }

  async #survey(stream: Stream, rows: Rows): Promise<void> {
    using sample = firstRows(rows, SURVEY_ROWS);
    this.kinds = await surveyColumns(this.context, stream, sample);
  }

  /** Converts until every column has the type that is best known, then disposes of `scope`. */
  async #convert(batch: Batch, rows: Rows, scope: Scope): Promise<void> {
    using _released = scope;
    await using stream = this.context.runtime.stream();
    for (let wrong = this.#wrongColumns(batch); wrong.length > 0; ) {
      for (const result of await convertColumns(this.context, stream, rows, wrong)) {
        const replaced = batch.columns[result.column];
        if (replaced) disposeChunk(replaced.chunk);
        batch.columns[result.column] = result;
        this.kinds[result.column] = (this.kinds[result.column] as number) | result.kinds;
      }
      wrong = this.#wrongColumns(batch);
    }
  }

  #wrongColumns(batch: Batch): ColumnRequest[] {
    const wrong: ColumnRequest[] = [];
    this.kinds.forEach((kinds, column) => {
      if (batch.columns[column]?.target !== targetFor(kinds)) wrong.push({ column, kinds });
    });
    return wrong;
  }

  #readAgain(batch: Batch): Promise<void> {
    const { context } = this;
    const { start, end } = batch;
    return this.#at(start, async () => {
      await using stream = context.runtime.stream();
      await using scanner = new Scanner(context, start, end, end - start.position);
      scanner.names = this.scanner.names;
      using scope = new Scope();
      const rows = await this.#nextRows(scanner, stream, scope, batch === this.#batches[0]);
      if (rows?.count !== batch.numRows) throw changedError(context.source.name);
      await this.#convert(batch, rows, scope.move());
    });
  }

  #at<T>(place: Place, work: () => Promise<T>): Promise<T> {
    return atLine(this.context.source.name, place.line, work());
  }
}
