import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { shareChunk } from "./chunks.js";
import { cutChunks } from "./cut.js";
import type { ColumnChunk, RecordBatch, Schema } from "./types.js";

/** Some rows of a batch. */
export interface RowRange {
  readonly batch: RecordBatch<Span>;
  readonly start: number;
  readonly length: number;
}

/** A batch for each range. Only those that are not whole cost any work on the device. */
export async function sliceBatches(
  runtime: Runtime,
  schema: Schema,
  ranges: readonly RowRange[],
): Promise<RecordBatch[]> {
  const isWhole = ({ batch, length }: RowRange): boolean => length === batch.numRows;
  const cuts = ranges
    .filter((range) => !isWhole(range))
    .flatMap(({ batch, start, length }) =>
      schema.map((field, index) => {
        return { field, buffers: batch.columns[index] as ColumnChunk<Span>, start, length };
      }),
    );
  const chunks = cuts.length > 0 ? await cutChunks(runtime, cuts) : [];
  return ranges.map((range) => ({
    numRows: range.length,
    columns: isWhole(range)
      ? range.batch.columns.map((chunk) => shareChunk(runtime, chunk))
      : chunks.splice(0, schema.length),
  }));
}
