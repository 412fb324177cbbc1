// Gives loaded arrays a table's layout, with the kernels in kernels/table/decode.cu.
import { NONE } from "../device/kernels/record.js";
import { enqueueFill, ZEROS } from "../memory/copy/fill.js";
import type { Span } from "../memory/pool/allocation.js";
import { RecordArray } from "../memory/record-array.js";
import { typeInfo } from "../table/data-type.js";
import {
  EXPAND_JOB,
  EXPAND_PART,
  launchJobs,
  partsFor,
  REBASE_JOB,
  VIEWED,
} from "../table/kernels.js";
import { type ColumnBuffers, type ColumnChunk, MOST_TEXT_BYTES } from "../table/types.js";
import {
  type ArrowColumn,
  type Placed,
  rowFault,
  spanIn,
  storageOf,
  tooMuchText,
} from "./arrays.js";
import { allocateAll, type Loading } from "./loading.js";

/** Each dictionary as one chunk. */
export type Entries = ReadonlyMap<ArrowColumn | undefined, ColumnChunk<Span>>;

type KeysJob = Partial<Record<keyof typeof EXPAND_JOB.at, number>> & { count: number };

/** A guess at the work that a key makes. */
const BYTES_PER_KEY = 16;

/** Each array's buffers. Their offsets are yet to be checked, and their bitmaps to be moved. */
export async function decodeArrays(
  loading: Loading,
  arrays: readonly Placed[],
  entries: Entries,
): Promise<ColumnBuffers<Span>[]> {
  const needRebasing = arrays.filter(
    ({ column, array }) => array.offsets && (column.field.layout === "large" || array.firstOffset),
  );
  const haveKeys = arrays.filter(({ column, array }) => column.field.indexType || array.viewed);
  const rebased = await rebaseOffsets(loading, needRebasing);
  const expanded = await expandKeys(loading, haveKeys, entries);
  return arrays.map((placed) => {
    const { validity, offsets, values } = placed.array;
    return (
      expanded.get(placed) ?? {
        validity: validity?.span,
        offsets: rebased.get(placed) ?? offsets?.span,
        values: spanIn(values),
      }
    );
  });
}

async function rebaseOffsets(
  loading: Loading,
  arrays: readonly Placed[],
): Promise<Map<Placed, Span>> {
  if (arrays.length === 0) return new Map();
  const { runtime } = loading;
  const { whole, spans } = allocateAll(
    loading,
    arrays.map(({ array }) => 4 * (array.length + 1)),
  );
  const descriptions = arrays.map(({ column, array }, index) => ({
    count: array.length + 1,
    size: storageOf(column.field).rowBytes,
    base: array.firstOffset,
    from: spanIn(array.offsets).address,
    to: spans[index]?.address,
  }));
  using jobs = RecordArray.of(runtime, REBASE_JOB, descriptions);
  await using stream = runtime.stream();
  launchJobs(stream, "tableRebaseOffsets", jobs, whole.byteLength);
  await stream.synchronize();
  return new Map(arrays.map((placed, index) => [placed, spans[index] as Span]));
}

/** Replaces views and dictionary indices by what they stand for: measures, allocates and copies. */
async function expandKeys(
  loading: Loading,
  arrays: readonly Placed[],
  entries: Entries,
): Promise<Map<Placed, ColumnBuffers<Span>>> {
  if (arrays.length === 0) return new Map();
  const { runtime } = loading;
  const buffers = arrays.flatMap(({ array }) => array.viewed ?? []).map(spanIn);
  using viewed = RecordArray.of(
    runtime,
    VIEWED,
    buffers.map(({ address, byteLength }) => ({
      bytes: address,
      length: Math.min(byteLength, NONE),
    })),
  );
  let nextViewed = viewed.onDevice.address;
  const descriptions = arrays.map((placed) => {
    const description = describeKeys(placed, entries.get(placed.array.dictionary), nextViewed);
    nextViewed += 4 * VIEWED.words * (placed.array.viewed?.length ?? 0);
    return description;
  });
  const work = descriptions.reduce((bytes, { count }) => bytes + BYTES_PER_KEY * count, 0);
  const partCount = partsFor(runtime, arrays.length, work);
  using measuring = RecordArray.of(runtime, EXPAND_JOB, descriptions);
  using parts = new RecordArray(runtime, EXPAND_PART, arrays.length * partCount);
  using later = new DisposableStack();
  await using stream = runtime.stream();
  viewed.send(stream);
  launchJobs(stream, "tableMeasureKeys", measuring, work, [parts.onDevice]);
  measuring.bringBack(stream);
  await parts.fetch(stream);

  const sizes = arrays.map((placed, index) => {
    const badRow = measuring.get(index, EXPAND_JOB.at.badRow);
    if (badRow !== NONE) throw rowFault(placed, badRow, placed.array.viewed ? badView : badIndex);
    let textBytes = 0;
    for (let part = index * partCount; part < (index + 1) * partCount; part++) {
      parts.set(part, EXPAND_PART.at.start, textBytes);
      textBytes += parts.get(part, EXPAND_PART.at.textBytes);
    }
    return expandedSizes(placed, textBytes, entries);
  });
  // The values stay, and the rest is rebuilt and can go, so they have separate allocations.
  const [validity, offsets, values] = (["validity", "offsets", "values"] as const).map((name) => {
    const { whole, spans } = allocateAll(
      loading,
      sizes.map((size) => size[name] ?? 0),
    );
    enqueueFill(runtime, stream, whole, ZEROS);
    return spans.map((span, index) => (sizes[index]?.[name] === undefined ? undefined : span));
  });
  const targets = descriptions.map((description, index) => ({
    ...description,
    to: values?.[index]?.address,
    toValidity: validity?.[index]?.address,
    toOffsets: offsets?.[index]?.address,
  }));
  parts.send(stream);
  const expanding = later.use(RecordArray.of(runtime, EXPAND_JOB, targets));
  launchJobs(stream, "tableExpandKeys", expanding, work, [parts.onDevice]);
  await stream.synchronize();
  return new Map(
    arrays.map((placed, index) => [
      placed,
      {
        validity: validity?.[index] ?? placed.array.validity?.span,
        offsets: offsets?.[index],
        values: values?.[index] as Span,
      },
    ]),
  );
}

const badView = (row: string): string => `the view of ${row} leaves its buffer`;
const badIndex = (row: string): string => `the index of ${row} is not in its dictionary`;

function describeKeys(
  { column, array }: Placed,
  dictionary: ColumnChunk<Span> | undefined,
  viewed: number,
): KeysJob {
  const { type, indexType } = column.field;
  const { length: count, firstBit, entryCount = 0 } = array;
  const job = {
    count,
    firstBit,
    badRow: NONE,
    keys: spanIn(array.values).address,
    validity: array.validity?.span?.address,
  };
  if (!indexType) return { ...job, entries: viewed, entryCount: array.viewed?.length };
  const { kind, size } = typeInfo(indexType);
  return {
    ...job,
    keySize: size,
    // The kernel reads indices without a sign, which puts the negative ones past this.
    entryCount: Math.min(entryCount, 2 ** (8 * size - (kind === "int" ? 1 : 0))),
    valueSize: type === "bool" ? 0 : typeInfo(type).size,
    entries: dictionary?.values.address,
    entryValidity: dictionary?.validity?.address,
    entryOffsets: dictionary?.offsets?.address,
  };
}

function expandedSizes(placed: Placed, textBytes: number, entries: Entries): ColumnBuffers<number> {
  const { length, firstBit = 0, dictionary } = placed.array;
  const { kind, size } = typeInfo(placed.column.field.type);
  const bitmap = Math.ceil((firstBit + length) / 8);
  const validity = entries.get(dictionary)?.validity && bitmap;
  if (kind !== "text") return { validity, values: kind === "bool" ? bitmap : length * size };
  if (textBytes > MOST_TEXT_BYTES) throw tooMuchText(placed);
  return { validity, offsets: 4 * (length + 1), values: textBytes };
}
