// Thousands of columns in a few allocations. Making an object for each buffer of each batch takes
// longer than reading them, so a column gets its chunks when it is first asked for.
import { disposeChunk } from "./chunks.js";
import type { ColumnChunk, RecordBatch } from "./types.js";

export interface PackedBatch extends Disposable {
  readonly numRows: number;
  /** The caller owns it. */
  makeChunk(column: number): ColumnChunk;
}

export class PackedBatches implements Disposable {
  /** By column, a chunk for each batch. */
  readonly #made = new Map<number, ColumnChunk[]>();

  constructor(readonly batches: readonly PackedBatch[]) {}

  chunksOf(column: number): ColumnChunk[] {
    const chunks = this.#made.get(column) ?? this.batches.map((batch) => batch.makeChunk(column));
    this.#made.set(column, chunks);
    return [...chunks];
  }

  /** The result takes over from this. */
  unpack(columnCount: number): RecordBatch[] {
    const batches = this.batches.map((batch, index) => {
      const columns = new Array<ColumnChunk>(columnCount);
      for (let column = 0; column < columnCount; column++) {
        columns[column] = this.#made.get(column)?.[index] ?? batch.makeChunk(column);
      }
      return { numRows: batch.numRows, columns };
    });
    this.#made.clear();
    this[Symbol.dispose]();
    return batches;
  }

  [Symbol.dispose](): void {
    for (const chunks of this.#made.values()) chunks.forEach(disposeChunk);
    for (const batch of this.batches) batch[Symbol.dispose]();
  }
}
