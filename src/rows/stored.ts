// Rows as Arrow holds them: one binary column, and metadata that tells how to read it.
import { ColfeedError, messageOf, UsageError } from "../base/errors.js";
import { excerpt } from "../base/text.js";
import { shareChunk } from "../table/chunks.js";
import { Table } from "../table/table.js";
import type { ColumnChunk } from "../table/types.js";
import { checkDescription, type RowsDescription } from "./description.js";
import { RowError } from "./faults.js";
import type { RowBatch, Rows } from "./rows.js";

const KEY = "colfeed.rows";
const VERSION = 1;

export function metadataOf({ format, schema }: RowsDescription): Map<string, string> {
  return new Map([[KEY, JSON.stringify({ version: VERSION, format, schema })]]);
}

/** Undefined if the metadata is not about rows. */
export function describedIn(metadata?: ReadonlyMap<string, string>): RowsDescription | undefined {
  const text = metadata?.get(KEY);
  if (text === undefined) return undefined;
  try {
    const stored = JSON.parse(text);
    if (stored.version === VERSION) return checkDescription(stored);
    throw new Error(`it has version ${stored.version}, and this colfeed reads ${VERSION}`);
  } catch (cause) {
    const problem = excerpt(messageOf(cause), 300);
    throw new ColfeedError(`the metadata ${KEY} cannot be read: ${problem}`, { cause });
  }
}

/** It shares the rows' memory. */
export function tableOfRows({ runtime, batches }: Rows): Table {
  const chunks = batches.map(({ numRows, offsets, data }) => {
    return { length: numRows, nullCount: 0, offsets: offsets.span, values: data.span };
  });
  return new Table(
    runtime,
    [{ name: "row", type: "binary" }],
    chunks.map((chunk) => ({ numRows: chunk.length, columns: [shareChunk(runtime, chunk)] })),
  );
}

/** The table's own buffers. */
export function batchesIn(table: Table): RowBatch[] {
  if (table.schema.length !== 1 || table.schema[0]?.type !== "binary") {
    throw new UsageError("a table of rows has one column, of the type binary");
  }
  let firstRow = 0;
  return table.liveBatches.map(({ numRows, columns }) => {
    const { nullCount, values, offsets = values } = columns[0] as ColumnChunk;
    if (nullCount > 0) throw new RowError(firstRow, "the batch that starts here has null rows");
    firstRow += numRows;
    return { numRows, offsets, data: values };
  });
}
