import { shown, UsageError } from "../base/errors.js";
import type { DeviceBuffer } from "../memory/buffer.js";

/** The kind and size of each type's values, as kernels see them. */
export const ELEMENTS = {
  bool: { kind: "bool", size: 1 },
  int8: { kind: "int", size: 1 },
  int16: { kind: "int", size: 2 },
  int32: { kind: "int", size: 4 },
  int64: { kind: "int", size: 8 },
  uint8: { kind: "uint", size: 1 },
  uint16: { kind: "uint", size: 2 },
  uint32: { kind: "uint", size: 4 },
  uint64: { kind: "uint", size: 8 },
  float32: { kind: "float", size: 4 },
  float64: { kind: "float", size: 8 },
  date32: { kind: "int", size: 4 },
  utf8: { kind: "text", size: 1 },
} as const;

export type DataType = keyof typeof ELEMENTS;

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
  /** For utf8: 32-bit positions in `values`, one more than there are rows. */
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

export function requireDistinctNames(schema: Schema): void {
  const seen = new Set<string>();
  for (const { name } of schema) {
    if (seen.has(name)) throw new UsageError(`the column ${shown(name)} is named twice`);
    seen.add(name);
  }
}

export function columnError({ name }: Field, problem: string): UsageError {
  return new UsageError(`column ${shown(name)}: ${problem}`);
}
