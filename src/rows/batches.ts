// Cuts rows into batches that 32-bit offsets can address, by JCUDF's rule.
import { formatBytes } from "../base/bytes.js";
import type { RowFormat } from "./encodings.js";
import { RowError } from "./faults.js";

/** Where rows would lie if they were all in one buffer. */
export interface Positions {
  readonly numRows: number;
  readonly totalBytes: number;
  startOf(row: number): number | Promise<number>;
  /** How many rows end at or before this position. */
  rowsWithin(position: number): number | Promise<number>;
}

export interface BatchSize {
  readonly firstRow: number;
  readonly numRows: number;
  readonly byteLength: number;
}

/** Each batch then starts on a word of the columns' bitmaps. */
const ROW_MULTIPLE = 32;

export function evenPositions(numRows: number, rowBytes: number): Positions {
  return {
    numRows,
    totalBytes: numRows * rowBytes,
    startOf: (row) => row * rowBytes,
    rowsWithin: (position) => Math.floor(position / rowBytes),
  };
}

/** `sizesIn(part)` has the sizes of the `each` rows whose sum is `partSums[part]`. */
export function measuredPositions(
  numRows: number,
  each: number,
  partSums: readonly number[],
  sizesIn: (part: number) => Promise<Uint32Array>,
): Positions {
  const starts = [0];
  for (const sum of partSums) starts.push((starts.at(-1) as number) + sum);
  let last: { part: number; ends: Float64Array } | undefined;
  const endsIn = async (part: number): Promise<Float64Array> => {
    if (last?.part === part) return last.ends;
    const ends = new Float64Array(await sizesIn(part));
    let end = starts[part] as number;
    for (let row = 0; row < ends.length; row++) ends[row] = end += ends[row] as number;
    last = { part, ends };
    return ends;
  };
  return {
    numRows,
    totalBytes: starts.at(-1) as number,
    startOf: async (row) =>
      (await endsIn(Math.floor((row - 1) / each)))[(row - 1) % each] as number,
    async rowsWithin(position) {
      const part = starts.findLastIndex((start) => start <= position);
      return part * each + (await endsIn(part)).findIndex((end) => end > position);
    },
  };
}

export async function cutBatches(
  positions: Positions,
  mostBytes: number,
  format: RowFormat,
): Promise<BatchSize[]> {
  const batches: BatchSize[] = [];
  let [firstRow, start] = [0, 0];
  while (positions.totalBytes - start > mostBytes) {
    const fitting = (await positions.rowsWithin(start + mostBytes)) - firstRow;
    // UnsafeRow has no rule of its own, and so nothing against a short batch.
    const numRows = fitting - (fitting % ROW_MULTIPLE) || (format === "unsaferow" ? fitting : 0);
    if (numRows === 0) {
      const rows =
        fitting === 0 ? "it does" : `JCUDF cuts after ${ROW_MULTIPLE} rows, and those from here do`;
      throw new RowError(firstRow, `${rows} not fit a batch of ${formatBytes(mostBytes)}`);
    }
    const end = await positions.startOf(firstRow + numRows);
    batches.push({ firstRow, numRows, byteLength: end - start });
    [firstRow, start] = [firstRow + numRows, end];
  }
  const numRows = positions.numRows - firstRow;
  return [...batches, { firstRow, numRows, byteLength: positions.totalBytes - start }];
}

/** The row that does not fit a batch is in one of the next two, so any three exceed `mostBytes`. */
export function mostBatches(numRows: number, totalBytes: number, mostBytes: number): number {
  return Math.min(numRows, 3 * Math.ceil(totalBytes / mostBytes));
}
