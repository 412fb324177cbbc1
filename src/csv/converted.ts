import type { PackedBatch } from "../table/packed.js";
import type { ColumnChunk } from "../table/types.js";
import type { Conversion } from "./convert.js";

/** Some rows, with the latest conversion of each column. It owns them. */
export class ConvertedRows implements Disposable {
  /** The latest first. */
  #conversions: Conversion[] = [];

  constructor(readonly numRows: number) {}

  add(conversion: Conversion): void {
    const needed = [conversion];
    for (const older of this.#conversions) {
      const isReplaced = (column: number): boolean => needed.some((newer) => newer.has(column));
      if (older.columns.every(isReplaced)) older[Symbol.dispose]();
      else needed.push(older);
    }
    this.#conversions = needed;
  }

  /** A batch of these columns, which takes this over. */
  asBatch(columns: readonly number[]): PackedBatch {
    return {
      numRows: this.numRows,
      makeChunk: (index) => this.#makeChunk(columns[index] as number),
      [Symbol.dispose]: () => this[Symbol.dispose](),
    };
  }

  [Symbol.dispose](): void {
    for (const conversion of this.#conversions.splice(0)) conversion[Symbol.dispose]();
  }

  #makeChunk(column: number): ColumnChunk {
    return (this.#conversions.find((each) => each.has(column)) as Conversion).makeChunk(column);
  }
}
