// The boundary with apache-arrow.
import * as arrow from "apache-arrow";
import { downloadAll, type HostAllocator } from "../memory/copy/download.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { buffersOf } from "./chunks.js";
import { type DataType, type Family, TIME_UNITS, typeInfo } from "./data-type.js";
import type { RecordBatch, Schema } from "./types.js";

const PLAIN_TYPES: Partial<Record<Family, new () => arrow.DataType>> = {
  bool: arrow.Bool,
  int8: arrow.Int8,
  int16: arrow.Int16,
  int32: arrow.Int32,
  int64: arrow.Int64,
  uint8: arrow.Uint8,
  uint16: arrow.Uint16,
  uint32: arrow.Uint32,
  uint64: arrow.Uint64,
  float32: arrow.Float32,
  float64: arrow.Float64,
  date32: arrow.DateDay,
  utf8: arrow.Utf8,
  binary: arrow.Binary,
};

function toArrowType(type: DataType): arrow.DataType {
  const { family, size, unit = "s", zone, precision = 0, scale = 0 } = typeInfo(type);
  const Plain = PLAIN_TYPES[family];
  if (Plain) return new Plain();
  if (family === "timestamp") return new arrow.Timestamp(TIME_UNITS.indexOf(unit), zone);
  if (family === "duration") return new arrow.Duration(TIME_UNITS.indexOf(unit));
  return new arrow.Decimal(scale, precision, 8 * size);
}

/** Each new batch merges the schema with its own fields: quadratic time, to change nothing. */
class SharedSchema extends arrow.Schema {
  override assign(...args: unknown[]): arrow.Schema {
    const [fields] = args;
    const isSame =
      Array.isArray(fields) &&
      fields.length === this.fields.length &&
      fields.every((field, index) => field === this.fields[index]);
    return isSame ? this : super.assign(...(args as arrow.Field[]));
  }
}

export function toArrowSchema(
  schema: Schema,
  metadata?: ReadonlyMap<string, string>,
): arrow.Schema {
  return new SharedSchema(
    schema.map(({ name, type }) => new arrow.Field(name, toArrowType(type), true)),
    new Map(metadata),
  );
}

export async function downloadBatches(
  runtime: Runtime,
  schema: arrow.Schema,
  batches: readonly RecordBatch<Span>[],
  signal: AbortSignal,
  allocate?: HostAllocator,
): Promise<arrow.RecordBatch[]> {
  const buffers = batches.flatMap(({ columns }) => columns.flatMap(buffersOf));
  const onHost = await downloadAll(runtime, buffers, signal, allocate);
  return batches.map((batch) => toArrowBatch(schema, batch, onHost));
}

function toArrowBatch(
  schema: arrow.Schema,
  { numRows, columns }: RecordBatch<Span>,
  onHost: Map<Span, Uint8Array>,
): arrow.RecordBatch {
  const bytesOf = (buffer?: Span): Uint8Array | undefined => buffer && onHost.get(buffer);
  const children = columns.map(({ length, nullCount, validity, offsets, values }, index) =>
    arrow.makeData({
      type: schema.fields[index]?.type,
      length,
      nullCount,
      nullBitmap: bytesOf(validity),
      valueOffsets: bytesOf(offsets),
      data: bytesOf(values),
    }),
  );
  const type = new arrow.Struct(schema.fields);
  return new arrow.RecordBatch(schema, arrow.makeData({ type, length: numRows, children }));
}

export async function downloadTable(
  runtime: Runtime,
  schema: Schema,
  batches: readonly RecordBatch<Span>[],
  signal: AbortSignal,
): Promise<arrow.Table> {
  const arrowSchema = toArrowSchema(schema);
  return new arrow.Table(arrowSchema, await downloadBatches(runtime, arrowSchema, batches, signal));
}
