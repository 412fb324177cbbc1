import { rangesOf } from "../base/bytes.js";
import { requireInteger, requireKnownOptions, shown, UsageError } from "../base/errors.js";
import { Scope } from "../base/lifetime.js";
import { counted } from "../base/text.js";
import { DeviceBuffer } from "../memory/buffer.js";
import { CALL_OPTIONS, type CallOptions, type Work } from "../memory/calls.js";
import { spanOf } from "../memory/handle.js";
import type { Access } from "../memory/ordering.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { holdChunk, isColumn, ownedBy, spansOf } from "./chunks.js";
import { type Cut, cutChunks } from "./cut.js";
import { typeInfo } from "./data-type.js";
import { Table } from "./table.js";
import {
  type ColumnBuffers,
  type ColumnChunk,
  columnError,
  type Field,
  requireDistinctNames,
  requireField,
} from "./types.js";
import { findBadText } from "./utf8.js";

export interface BufferColumn extends Field, ColumnBuffers {}

export interface FromBuffersOptions extends CallOptions {
  /** The buffers may then be longer than this needs. By default, their sizes tell. */
  readonly numRows?: number;
}

const OPTIONS = [...CALL_OPTIONS, "numRows"];
const FIELDS = ["name", "type", "values", "validity", "offsets"];
const CONTIGUOUS_FIELDS = [...FIELDS, "length", "nullCount", "chunks", "dispose"];
/** This keeps each buffer of a batch under Arrow's 2 GiB. */
const BATCH_ROWS = 2 ** 27;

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
  const ranges = [...rangesOf(numRows, BATCH_ROWS)];
  const cuts = ranges.flatMap(({ offset, length }) =>
    columns.map((column) => ({ field: column, buffers: column, start: offset, length })),
  );
  using made = new Scope();
  const chunks = (await cutChunks(runtime, cuts)).map((chunk) => ownedBy(made, chunk));
  await requireUtf8(runtime, cuts, chunks);
  made.move();
  const schema = columns.map(({ name, type }) => ({ name, type }));
  const batches = ranges.map(({ length }) => ({
    numRows: length,
    columns: chunks.splice(0, columns.length),
  }));
  return new Table(runtime, schema, batches);
}

async function requireUtf8(runtime: Runtime, cuts: Cut[], chunks: ColumnChunk[]): Promise<void> {
  const texts = cuts.flatMap((cut, index) =>
    cut.field.type === "utf8" ? { ...spansOf(chunks[index] as ColumnChunk), cut } : [],
  );
  const [bad] = await findBadText(runtime, texts);
  if (!bad) return;
  const { field, start } = bad.chunk.cut;
  throw columnError(field, `the text of row ${start + bad.row} is not valid UTF-8`);
}
