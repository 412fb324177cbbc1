import type { Table as ArrowTable } from "apache-arrow";
import { requireInteger, UsageError } from "../base/errors.js";
import { CALL_OPTIONS, type CallOptions, type Enqueue } from "../memory/calls.js";
import type { Access } from "../memory/ordering.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { share } from "../memory/share.js";
import { disposeChunk, holdBatch, holdColumn, seal, shareChunk, spansOf } from "./chunks.js";
import { enqueueJoin } from "./join.js";
import { PackedBatches } from "./packed.js";
import { planShare, type TableShare } from "./share.js";
import { type RowRange, sliceBatches } from "./slice.js";
import { type ColumnStats, computeStats } from "./stats.js";
import {
  type Column,
  type ColumnChunk,
  type Field,
  frozenSchema,
  noColumnError,
  type RecordBatch,
  requireDistinctNames,
  type Schema,
} from "./types.js";

/** A whole column in one set of buffers, which it owns. */
export interface ContiguousColumn extends Column, ColumnChunk, Disposable {
  dispose(): void;
}

/** Arrow record batches in a device's memory. */
export class Table implements Disposable {
  readonly #schema: Schema;
  readonly #numRows: number;
  #batches: readonly RecordBatch[] | PackedBatches | undefined;
  #indices: Map<string, number> | undefined;

  /** @internal Takes over the batches' buffers. Kernels trust all this, so callers see it frozen. */
  constructor(
    /** @internal */
    readonly runtime: Runtime,
    schema: Schema,
    batches: readonly RecordBatch[] | PackedBatches,
  ) {
    this.#schema = frozenSchema(schema);
    this.#batches = batches;
    const all: readonly { numRows: number }[] =
      batches instanceof PackedBatches ? batches.batches : batches;
    this.#numRows = all.reduce((rows, batch) => rows + batch.numRows, 0);
  }

  get schema(): Schema {
    return this.#schema;
  }

  get numRows(): number {
    return this.#numRows;
  }

  get batches(): readonly RecordBatch[] {
    const batches = this.liveBatches;
    if (Object.isFrozen(batches)) return batches;
    for (const batch of batches) Object.freeze(Object.freeze(batch).columns).forEach(Object.freeze);
    return Object.freeze(batches);
  }

  /** A column, by name or by position. */
  column(key: string | number): Column {
    return seal(this.#columnAt(this.#indexOf(key)));
  }

  /** A table of these columns, in this order, without a copy. */
  select(keys: readonly (string | number)[]): Table {
    if (!Array.isArray(keys)) throw new UsageError("select takes an array of names or positions");
    const indices = keys.map((key) => this.#indexOf(key));
    const schema = indices.map((index) => this.schema[index] as Field);
    requireDistinctNames(schema);
    // All are looked at first, so that a disposed buffer leaves no reference to the others behind.
    const chosen = this.liveBatches.map(({ numRows, columns }) => ({
      numRows,
      spans: indices.map((index) => spansOf(columns[index] as ColumnChunk)),
    }));
    const batches = chosen.map(({ numRows, spans }) => ({
      numRows,
      columns: spans.map((chunk) => shareChunk(this.runtime, chunk)),
    }));
    return new Table(this.runtime, schema, batches);
  }

  /** A table of the rows from `start` up to `end`. It shares their values with this one. */
  slice(start = 0, end: number = this.numRows, options: CallOptions = {}): Promise<Table> {
    const { runtime, schema } = this;
    return runtime.calls.run(options, (access) => {
      requireInteger("start", start, 0, this.numRows);
      requireInteger("end", end, start, this.numRows);
      const ranges: RowRange[] = [];
      let first = 0;
      for (const batch of this.liveBatches) {
        const from = Math.max(start - first, 0);
        const length = Math.min(end - first, batch.numRows) - from;
        if (length > 0) ranges.push({ batch: holdBatch(access, batch), start: from, length });
        first += batch.numRows;
      }
      return async () => new Table(runtime, schema, await sliceBatches(runtime, schema, ranges));
    });
  }

  /** The column in one set of buffers. It is copied only if the table has several batches. */
  contiguous(key: string | number, options: CallOptions = {}): Promise<ContiguousColumn> {
    let column: Column<Span>;
    let chunk: ColumnChunk | undefined;
    const plan = (access: Access): Enqueue => {
      column = holdColumn(access, this.#columnAt(this.#indexOf(key)));
      return (stream) => {
        chunk = enqueueJoin(this.runtime, stream, column);
      };
    };
    const dispose = (): void => chunk && disposeChunk(chunk);
    const result = (): ContiguousColumn => {
      const whole = chunk as ColumnChunk;
      return seal({ ...column, ...whole, chunks: [whole], dispose, [Symbol.dispose]: dispose });
    };
    return this.runtime.calls.start(options, plan, CALL_OPTIONS, result, dispose);
  }

  /** The count, nulls, min, max and mean of each column, computed on the device. */
  stats(options: CallOptions = {}): Promise<ColumnStats[]> {
    return this.runtime.calls.run(options, (access) => {
      const columns = this.#holdColumns(access);
      return (signal) => computeStats(this.runtime, columns, signal);
    });
  }

  /** Copies the table, on its device, into memory that another process can open. */
  share(options: CallOptions = {}): Promise<TableShare> {
    const { runtime, numRows } = this;
    return share(runtime, options, (access) =>
      planShare(runtime, numRows, this.#holdColumns(access)),
    );
  }

  /** Copies the table to the host, as an apache-arrow table that outlives this one. */
  toArrow(options: CallOptions = {}): Promise<ArrowTable> {
    return this.runtime.calls.run(options, (access) => {
      const batches = this.liveBatches.map((batch) => holdBatch(access, batch));
      return async (signal) => {
        // apache-arrow takes 100 ms to load, so only programs that use it pay.
        const { downloadTable } = await import("./arrow.js");
        return await downloadTable(this.runtime, this.schema, batches, signal);
      };
    });
  }

  dispose(): void {
    if (this.#batches instanceof PackedBatches) this.#batches[Symbol.dispose]();
    else for (const batch of this.#batches ?? []) batch.columns.forEach(disposeChunk);
    this.#batches = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal Not frozen, which takes time. */
  get liveBatches(): readonly RecordBatch[] {
    if (!this.#batches) throw new UsageError("the table was disposed");
    if (this.#batches instanceof PackedBatches)
      this.#batches = this.#batches.unpack(this.schema.length);
    return this.#batches;
  }

  #holdColumns(access: Access): Column<Span>[] {
    return this.schema.map((_, index) => holdColumn(access, this.#columnAt(index)));
  }

  #columnAt(index: number): Column {
    const chunks =
      this.#batches instanceof PackedBatches
        ? this.#batches.chunksOf(index)
        : this.liveBatches.map((batch) => batch.columns[index] as ColumnChunk);
    const nullCount = chunks.reduce((nulls, chunk) => nulls + chunk.nullCount, 0);
    const { name, type } = this.schema[index] as Field;
    return { name, type, length: this.numRows, nullCount, chunks };
  }

  #indexOf(key: string | number): number {
    if (typeof key === "number" && this.schema[key]) return key;
    this.#indices ??= new Map(this.schema.map(({ name }, index) => [name, index]));
    const index = this.#indices.get(key as string);
    if (index !== undefined) return index;
    throw noColumnError(
      key,
      this.schema.map(({ name }) => name),
    );
  }
}
