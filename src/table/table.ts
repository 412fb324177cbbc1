import type { Table as ArrowTable } from "apache-arrow";
import { UsageError } from "../base/errors.js";
import { Scope } from "../base/lifetime.js";
import { excerpt } from "../base/text.js";
import type { CallOptions, Runtime } from "../memory/runtime.js";
import {
  type Column,
  type ColumnChunk,
  disposeChunk,
  type RecordBatch,
  type Schema,
} from "./types.js";

/** Arrow record batches in a device's memory. */
export class Table implements Disposable {
  readonly numRows: number;
  #batches: readonly RecordBatch[] | undefined;

  /** @internal Takes over the batches' buffers. */
  constructor(
    /** @internal */
    readonly runtime: Runtime,
    readonly schema: Schema,
    batches: readonly RecordBatch[],
  ) {
    this.#batches = batches;
    this.numRows = batches.reduce((rows, batch) => rows + batch.numRows, 0);
  }

  get batches(): readonly RecordBatch[] {
    if (!this.#batches) throw new UsageError("the table was disposed");
    return this.#batches;
  }

  /** A column, by name or by position. */
  column(key: string | number): Column {
    const index = typeof key === "number" ? key : this.schema.findIndex(({ name }) => name === key);
    const field = this.schema[index];
    if (!field) {
      const names = excerpt(this.schema.map(({ name }) => name).join(", "), 200);
      throw new UsageError(`there is no column "${excerpt(String(key))}"; there are: ${names}`);
    }
    const chunks = this.batches.map((batch) => batch.columns[index] as ColumnChunk);
    const nullCount = chunks.reduce((nulls, chunk) => nulls + chunk.nullCount, 0);
    return { ...field, length: this.numRows, nullCount, chunks };
  }

  /** Copies the table to the host, as an apache-arrow table that outlives this one. */
  toArrow(options: CallOptions = {}): Promise<ArrowTable> {
    return this.runtime.run(options.signal, async (signal) => {
      // The caller may dispose of this table before the copy ends.
      using scope = new Scope();
      const batches = this.batches.map((batch) => retainBatch(batch, scope));
      // apache-arrow takes 100 ms to load, so only programs that use it pay.
      const { downloadTable } = await import("./arrow.js");
      return await downloadTable(this.schema, batches, signal);
    });
  }

  dispose(): void {
    for (const batch of this.#batches ?? []) batch.columns.forEach(disposeChunk);
    this.#batches = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

function retainBatch(batch: RecordBatch, scope: Scope): RecordBatch {
  const columns = batch.columns.map((chunk) => ({
    ...chunk,
    validity: chunk.validity && scope.use(chunk.validity.slice()),
    offsets: chunk.offsets && scope.use(chunk.offsets.slice()),
    values: scope.use(chunk.values.slice()),
  }));
  return { numRows: batch.numRows, columns };
}
