import { rangesOf } from "../base/bytes.js";
import { requireInteger, requireKnownOptions, shown, UsageError } from "../base/errors.js";
import { counted } from "../base/text.js";
import { DeviceBuffer } from "../memory/buffer.js";
import { CALL_OPTIONS, type CallOptions, type Work } from "../memory/calls.js";
import { spanOf } from "../memory/handle.js";
import type { Access } from "../memory/ordering.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { holdChunk, isColumn } from "./chunks.js";
import { cutForeignChunks } from "./cut.js";
import { typeInfo } from "./data-type.js";
import { Table } from "./table.js";
import {
  type ColumnBuffers,
  columnError,
  type Field,
  mostBatchRows,
  requireDistinctNames,
  requireField,
} from "./types.js";

export interface BufferColumn extends Field, ColumnBuffers {}

export interface FromBuffersOptions extends CallOptions {
  /** The buffers may then be longer than this needs. By default, their sizes tell. */
  readonly numRows?: number;
}

const OPTIONS = [...CALL_OPTIONS, "numRows"];
const FIELDS = ["name", "type", "values", "validity", "offsets"];
const CONTIGUOUS_FIELDS = [...FIELDS, "length", "nullCount", "chunks", "dispose"];

/** A table of buffers in Arrow's layout. It shares their values, and the caller keeps the buffers. */
export function tableFromBuffers(
  columns: readonly BufferColumn[],
  options: FromBuffersOptions = {},
): Promise<Table> {
  const values: unknown = Array.isArray(columns) ? columns[0]?.values : undefined;
  if (!(values instanceof DeviceBuffer)) {
    const problem = "tableFromBuffers takes an array of columns, whose values are device buffers";
    return Promise.reject(new UsageError(problem));
  }
  const { runtime } = values;
  const plan = (access: Access): Work<Table> => {
    for (const column of columns) checkColumn(runtime, column);
    requireDistinctNames(columns);
    const numRows = rowCount(columns, options.numRows);
    const held = columns.map(({ name, type, ...buffers }) => ({
      name,
      type,
      ...holdChunk(access, { ...buffers, length: numRows, nullCount: 0 }),
    }));
    return () => build(runtime, held, numRows);
  };
  return runtime.calls.run(options, plan, OPTIONS);
}

function checkColumn(runtime: Runtime, column: BufferColumn): void {
  requireKnownOptions(column, "chunks" in Object(column) ? CONTIGUOUS_FIELDS : FIELDS);
  const { values, offsets } = column;
  const { kind, size } = requireField(column);
  if ((kind === "text") !== Boolean(offsets)) {
    throw columnError(column, "utf8 and binary need offsets, and no other type has them");
  }
  for (const buffer of [values, offsets ?? values, column.validity ?? values]) {
    if (!(buffer instanceof DeviceBuffer)) {
      throw columnError(column, `expected a device buffer, not ${shown(buffer)}`);
    }
    spanOf(runtime, buffer);
  }
  const [rows, alignment] = offsets ? [offsets, 4] : [values, Math.min(size, 8)];
  if (rows.address % alignment !== 0)
    throw columnError(column, `it must start on a multiple of ${alignment} bytes`);
}

/** How many rows the values or the offsets have room for. */
function capacity(column: BufferColumn): number {
  const { type, values, offsets } = column;
  if (isColumn(column)) return column.length;
  if (offsets) return offsets.byteLength / 4 - 1;
  return type === "bool" ? 8 * values.byteLength : values.byteLength / typeInfo(type).size;
}

function tellsLength(column: BufferColumn): boolean {
  return column.type !== "bool" || isColumn(column);
}

function rowCount(columns: readonly BufferColumn[], given: number | undefined): number {
  const first = columns.find(tellsLength);
  if (given === undefined && !first) throw new UsageError("bool columns alone need numRows");
  const numRows =
    given === undefined
      ? Math.max(0, Math.floor(capacity(first as BufferColumn)))
      : requireInteger("numRows", given, 0);
  for (const column of columns) {
    const mustFit = given === undefined && tellsLength(column);
    if (mustFit ? capacity(column) !== numRows : capacity(column) < numRows) {
      throw columnError(column, `its size is that of ${capacity(column)} rows, not ${numRows}`);
    }
    if (column.validity && 8 * column.validity.byteLength < numRows) {
      throw columnError(column, `its validity is too short for ${counted(numRows, "row")}`);
    }
  }
  return numRows;
}

async function build(
  runtime: Runtime,
  columns: (Field & ColumnBuffers<Span>)[],
  numRows: number,
): Promise<Table> {
  const ranges = [...rangesOf(numRows, mostBatchRows(columns))];
  const cuts = ranges.flatMap(({ offset, length }) =>
    columns.map((column) => ({ field: column, buffers: column, start: offset, length })),
  );
  const chunks = await cutForeignChunks(runtime, cuts);
  const schema = columns.map(({ name, type }) => ({ name, type }));
  const batches = ranges.map(({ length }) => ({
    numRows: length,
    columns: chunks.splice(0, columns.length),
  }));
  return new Table(runtime, schema, batches);
}
