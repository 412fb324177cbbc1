import type { Runtime } from "../memory/runtime.js";
import { PackedBatches } from "../table/packed.js";
import { Table } from "../table/table.js";
import type { Schema } from "../table/types.js";
import type { ConvertedRows } from "./converted.js";
import type { Dialect } from "./options.js";
import type { Reader } from "./reader.js";
import type { ColumnPlan } from "./readings.js";
import type { Section } from "./walk.js";

/** A table, and how it was read. */
export class CsvTable extends Table {
  /** @internal */
  constructor(
    runtime: Runtime,
    schema: Schema,
    batches: PackedBatches,
    /** Of a list of files, it is the first one's. */
    readonly dialect: Dialect,
    /** Why each column has its type, in the schema's order. */
    readonly typeReasons: readonly string[],
    /** What was skipped, guessed or left as text, in a line each. */
    readonly notes: readonly string[],
    /** How many rows `badRows: "skip"` left out. */
    readonly skippedRows: number,
  ) {
    super(runtime, schema, batches);
  }
}

/** Takes over the rows, which are `from` these files. */
export function tableOf(
  reader: Reader,
  converted: readonly ConvertedRows[],
  from = reader.sections,
): CsvTable {
  const { columns, notes, sections, context } = reader;
  const { plans, inTable } = columns;
  const batches = new PackedBatches(converted.map((rows) => rows.asBatch(inTable)));
  return new CsvTable(
    context.runtime,
    columns.schema,
    batches,
    (sections[0] as Section).dialect,
    inTable.map((column) => (plans[column] as ColumnPlan).reason),
    notes.list(from),
    notes.skippedRows,
  );
}
