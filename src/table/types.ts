import type { DeviceBuffer } from "../memory/buffer.js";

export type DataType = "bool" | "int64" | "uint64" | "float64" | "date32" | "utf8";

export interface Field {
  readonly name: string;
  readonly type: DataType;
}

export type Schema = readonly Field[];

/** One batch of one column, in Arrow's layout. The buffers belong to the table. */
export interface ColumnChunk {
  readonly length: number;
  readonly nullCount: number;
  /** A bit for each row, set where there is a value. Absent if there are no nulls. */
  readonly validity?: DeviceBuffer;
  /** For utf8: `length + 1` 32-bit positions in `values`. */
  readonly offsets?: DeviceBuffer;
  readonly values: DeviceBuffer;
}

export interface RecordBatch {
  readonly numRows: number;
  /** In the schema's order. */
  readonly columns: readonly ColumnChunk[];
}

export interface Column extends Field {
  readonly length: number;
  readonly nullCount: number;
  /** One for each of the table's batches. */
  readonly chunks: readonly ColumnChunk[];
}

export function buffersOf({ validity, offsets, values }: ColumnChunk): DeviceBuffer[] {
  return [validity, offsets, values].filter((buffer): buffer is DeviceBuffer => !!buffer);
}

export function disposeChunk({ validity, offsets, values }: ColumnChunk): void {
  validity?.dispose();
  offsets?.dispose();
  values.dispose();
}
