// Makes a table's batches of loaded arrays, with the same few launches however many there are.
import { counted } from "../base/text.js";
import { enqueueFill, ZEROS } from "../memory/copy/fill.js";
import type { Span } from "../memory/pool/allocation.js";
import { alignChunks, type Chunked, canJoin, joinColumns } from "../table/align.js";
import { ownedBy, shareChunk, spansOf } from "../table/chunks.js";
import { allOwnedBy, cutForeignChunks } from "../table/cut.js";
import type { ColumnBuffers, ColumnChunk, RecordBatch } from "../table/types.js";
import {
  type ArrowColumn,
  batchName,
  checkBuffers,
  type Placed,
  placesIn,
  rowFault,
} from "./arrays.js";
import { decodeArrays, type Entries } from "./decode.js";
import { damaged, Fault } from "./faults.js";
import type { Loading } from "./loading.js";

export async function buildBatches(
  loading: Loading,
  columns: readonly ArrowColumn[],
): Promise<RecordBatch[]> {
  const entries = await buildDictionaries(loading, columns);
  using made = new DisposableStack();
  return await alignChunks(
    loading.runtime,
    await buildChunks(loading, columns, entries, made),
    made,
  );
}

async function buildDictionaries(
  loading: Loading,
  columns: readonly ArrowColumn[],
): Promise<Entries> {
  const { runtime, scope } = loading;
  const used = columns.flatMap(({ arrays }) =>
    arrays.flatMap(({ dictionary }) => dictionary ?? []),
  );
  const dictionaries = [...new Set(used)];
  if (dictionaries.length === 0) return new Map();
  const parts = await buildChunks(loading, dictionaries, new Map(), scope);
  const tooLarge = parts.find((part) => !canJoin(part));
  if (tooLarge)
    throw new Fault(
      "its dictionary is too large: save the column without one",
      tooLarge.field.name,
    );
  const joined = await joinColumns(runtime, parts, scope);
  return new Map(
    dictionaries.map((dictionary, index) => [dictionary, spansOf(joined[index] as ColumnChunk)]),
  );
}

/** A checked chunk for each array of each column. They belong to `owner`. */
async function buildChunks(
  loading: Loading,
  columns: readonly ArrowColumn[],
  entries: Entries,
  owner: DisposableStack,
): Promise<Chunked[]> {
  const { runtime, signal } = loading;
  const hasData = ({ field }: ArrowColumn): boolean => field.layout !== "null";
  const arrays = columns.filter(hasData).flatMap(placesIn);
  arrays.forEach(checkBuffers);
  signal.throwIfAborted();
  const decoded = await decodeArrays(loading, arrays, entries);
  const cuts = arrays.map((placed, index) => {
    const { length, firstBit } = placed.array;
    return {
      placed,
      field: placed.column.field,
      buffers: decoded[index] as ColumnBuffers<Span>,
      start: 0,
      length,
      firstBit,
    };
  });
  signal.throwIfAborted();
  const chunks = await cutForeignChunks(runtime, cuts, ({ placed }, row, problem) =>
    rowFault(placed, row, problem),
  );
  allOwnedBy(owner, chunks);
  for (const [index, placed] of arrays.entries())
    checkNulls(placed, chunks[index] as ColumnChunk, entries);

  const nulls = await nullChunks(
    loading,
    columns.filter((column) => !hasData(column)),
  );
  let next = 0;
  return columns.map((column) => ({
    field: column.field,
    chunks: column.arrays.map(({ length }) =>
      hasData(column) ? (chunks[next++] as ColumnChunk) : ownedBy(owner, nulls(length)),
    ),
  }));
}

function checkNulls(placed: Placed, { nullCount }: ColumnChunk, entries: Entries): void {
  const { nullCount: claimed = nullCount, dictionary } = placed.array;
  if (claimed === nullCount || entries.get(dictionary)?.validity) return;
  throw damaged(
    `${batchName(placed)} has ${counted(nullCount, "null")}, and claims ${claimed}`,
    placed.column.field.name,
  );
}

/** The result makes chunks for these columns of nulls, which all share the same zeros. */
async function nullChunks(
  { runtime, scope }: Loading,
  columns: readonly ArrowColumn[],
): Promise<(length: number) => ColumnChunk> {
  const longest = columns
    .flatMap(({ arrays }) => arrays)
    .reduce((most, { length }) => Math.max(most, length), -1);
  const zeros = scope.use(runtime.allocate(4 * (longest + 1))).span;
  await using stream = runtime.stream();
  enqueueFill(runtime, stream, zeros, ZEROS);
  await stream.synchronize();
  return (length) =>
    shareChunk(runtime, {
      length,
      nullCount: length,
      validity: zeros.part(0, Math.ceil(length / 8)),
      offsets: zeros.part(0, 4 * (length + 1)),
      values: zeros.part(0, 0),
    });
}
