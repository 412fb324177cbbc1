import { shown, UsageError, wrongAt } from "../base/errors.js";
import { excerpt } from "../base/text.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import { type DataType, type TypeInfo, typeInfo } from "./data-type.js";

/** Arrow recommends this alignment for each buffer. */
export const BUFFER_ALIGNMENT = 64;
/** What 32-bit offsets can reach. */
export const MOST_TEXT_BYTES = 2 ** 31 - 1;

export interface Field {
  readonly name: string;
  readonly type: DataType;
}

export type Schema = readonly Field[];

/** A column's memory, in Arrow's layout. */
export interface ColumnBuffers<Memory = DeviceBuffer> {
  /** A bit for each row, set where there is a value. Absent if there are no nulls. */
  readonly validity?: Memory;
  /** For utf8 and binary: 32-bit positions in `values`, one more than there are rows. */
  readonly offsets?: Memory;
  readonly values: Memory;
}

/** One batch of one column. Its offsets run from 0 to the end of its values. */
export interface ColumnChunk<Memory = DeviceBuffer> extends ColumnBuffers<Memory> {
  readonly length: number;
  readonly nullCount: number;
}

export interface RecordBatch<Memory = DeviceBuffer> {
  readonly numRows: number;
  /** In the schema's order. */
  readonly columns: readonly ColumnChunk<Memory>[];
}

export interface Column<Memory = DeviceBuffer> extends Field {
  readonly length: number;
  readonly nullCount: number;
  /** One for each of the table's batches. Their buffers belong to the table. */
  readonly chunks: readonly ColumnChunk<Memory>[];
}

const frozenSchemas = new WeakSet<Schema>();

export function isFrozenSchema(schema: Schema): boolean {
  return frozenSchemas.has(schema);
}

/** A copy that cannot be changed, unless this is one already. */
export function frozenSchema(schema: Schema): Schema {
  if (isFrozenSchema(schema)) return schema;
  const copy = Object.freeze(schema.map(({ name, type }) => Object.freeze({ name, type })));
  frozenSchemas.add(copy);
  return copy;
}

/** This keeps each buffer of a batch, its text aside, well under Arrow's 2 GiB. */
export function mostBatchRows(schema: Schema): number {
  return 2 ** 30 / schema.reduce((widest, { type }) => Math.max(widest, typeInfo(type).size), 8);
}

export function requireDistinctNames(schema: Schema): void {
  const seen = new Set<string>();
  for (const { name } of schema) {
    if (seen.has(name)) throw new UsageError(`the column ${shown(name)} is named twice`);
    seen.add(name);
  }
}

/** For a field that a caller made. */
export function requireField(field: Field): TypeInfo {
  if (typeof field.name !== "string") throw columnError(field, "its name must be a string");
  try {
    return typeInfo(field.type);
  } catch (error) {
    throw wrongAt(`column ${shown(field.name)}`, error);
  }
}

export function noColumnError(key: unknown, names: readonly string[]): UsageError {
  return new UsageError(
    `there is no column ${shown(key)}; there are: ${excerpt(names.join(", "), 200)}`,
  );
}

export function columnError({ name }: Field, problem: string): UsageError {
  return new UsageError(`column ${shown(name)}: ${problem}`);
}
