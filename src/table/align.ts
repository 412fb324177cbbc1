// Makes batches of columns whose chunks may end at different rows.
import { rangesOf } from "../base/bytes.js";
import type { Runtime } from "../memory/runtime.js";
import { ownedBy, spansOf } from "./chunks.js";
import { type Cut, cutChunks } from "./cut.js";
import { enqueueJoin } from "./join.js";
import {
  type ColumnChunk,
  type Field,
  MOST_TEXT_BYTES,
  mostBatchRows,
  type RecordBatch,
} from "./types.js";

export interface Chunked {
  readonly field: Field;
  /** None is empty. */
  readonly chunks: readonly ColumnChunk[];
}

function sumOver({ chunks }: Chunked, of: (chunk: ColumnChunk) => number): number {
  return chunks.reduce((sum, chunk) => sum + of(chunk), 0);
}

/** Whether the column fits one chunk. */
export function canJoin(column: Chunked): boolean {
  const bytes = sumOver(column, ({ values, offsets }) =>
    Math.max(values.byteLength, offsets?.byteLength ?? 0),
  );
  return (
    column.chunks.length === 1 ||
    (bytes <= MOST_TEXT_BYTES && sumOver(column, ({ length }) => length) <= MOST_TEXT_BYTES)
  );
}

/** One chunk for each column. They belong to `owner`. */
export async function joinColumns(
  runtime: Runtime,
  columns: readonly Chunked[],
  owner: DisposableStack,
): Promise<ColumnChunk[]> {
  await using stream = runtime.stream();
  const joined = columns.map((column) => {
    const length = sumOver(column, (chunk) => chunk.length);
    const nullCount = sumOver(column, (chunk) => chunk.nullCount);
    const chunks = column.chunks.map(spansOf);
    return ownedBy(
      owner,
      enqueueJoin(runtime, stream, { ...column.field, length, nullCount, chunks }),
    );
  });
  await stream.synchronize();
  return joined;
}

/** The columns are equally long. If the batches take over their chunks, `owner` is emptied. */
export async function alignChunks(
  runtime: Runtime,
  columns: readonly Chunked[],
  owner: DisposableStack,
): Promise<RecordBatch[]> {
  const mostRows = mostBatchRows(columns.map(({ field }) => field));
  const lengths = columns[0]?.chunks.map(({ length }) => length) ?? [];
  const isAligned = columns.every(({ chunks }) =>
    chunks.every(({ length }, index) => length === lengths[index]),
  );
  if (isAligned && lengths.every((length) => length <= mostRows)) {
    owner.move();
    return lengths.map((numRows, index) => ({
      numRows,
      columns: columns.map(({ chunks }) => chunks[index] as ColumnChunk),
    }));
  }

  // Cutting each column wherever any other is cut would make a quadratic number of chunks.
  const joinable = isAligned ? [] : columns.filter(canJoin);
  const joined = await joinColumns(runtime, joinable, owner);
  const wholes = new Map(joinable.map((column, index) => [column, [joined[index] as ColumnChunk]]));
  const fewer = columns.map((column) => ({
    field: column.field,
    chunks: wholes.get(column) ?? column.chunks,
  }));
  const batchLengths = commonLengths(fewer, mostRows);
  const chunks = await cutChunks(
    runtime,
    fewer.flatMap((column) => cutsOf(column, batchLengths)),
  );
  return batchLengths.map((numRows, batch) => ({
    numRows,
    columns: columns.map(
      (_, column) => chunks[column * batchLengths.length + batch] as ColumnChunk,
    ),
  }));
}

/** The lengths of batches that end wherever a chunk does. */
function commonLengths(columns: readonly Chunked[], mostRows: number): number[] {
  const ends = new Set<number>();
  for (const { chunks } of columns) {
    let end = 0;
    for (const { length } of chunks) {
      end += length;
      ends.add(end);
    }
  }
  return [...ends]
    .sort((a, b) => a - b)
    .flatMap((end, index, all) =>
      Array.from(rangesOf(end - (all[index - 1] ?? 0), mostRows), ({ length }) => length),
    );
}

function cutsOf({ field, chunks }: Chunked, lengths: readonly number[]): Cut[] {
  let [index, past] = [0, 0];
  return lengths.map((length) => {
    if (past === chunks[index]?.length) [index, past] = [index + 1, 0];
    past += length;
    return { field, buffers: spansOf(chunks[index] as ColumnChunk), start: past - length, length };
  });
}
