import { download, downloadAll } from "../memory/copy/download.js";
import type { Span } from "../memory/pool/allocation.js";
import { RecordArray } from "../memory/record-array.js";
import type { Runtime } from "../memory/runtime.js";
import { typeInfo } from "./data-type.js";
import {
  launchJobs,
  partsFor,
  STATS_JOB,
  SUMMARY_BYTES,
  TABLE_MODULE,
  TYPE_CODES,
} from "./kernels.js";
import type { Column, ColumnChunk, Field } from "./types.js";
import { integerAt, integerValue, textValue, type Value } from "./values.js";

export interface ColumnStats extends Field {
  /** The rows that are not null. */
  readonly count: number;
  readonly nullCount: number;
  /** Null without values. NaN counts only if every value is NaN. Text is ordered by code point. */
  readonly min: Value | null;
  readonly max: Value | null;
  /** Null without values, and for text, binary, dates and timestamps. For bool, the share that is true. */
  readonly mean: number | null;
}

type Summary = Pick<ColumnStats, "min" | "max" | "mean">;

const NO_VALUES: Summary = { min: null, max: null, mean: null };

/** Every column has the same number of chunks. */
export async function computeStats(
  runtime: Runtime,
  columns: readonly Column<Span>[],
  signal: AbortSignal,
): Promise<ColumnStats[]> {
  const slots = await summarize(runtime, columns, signal);
  const extremes = columns.map((column, index) =>
    typeInfo(column.type).kind === "text" ? locateTexts(column, slots[index]) : [],
  );
  const onHost = await downloadAll(runtime, extremes.flat(), signal);

  return columns.map((column, index) => {
    const { name, type, length, nullCount } = column;
    const count = length - nullCount;
    const slot = slots[index];
    let summary = NO_VALUES;
    if (typeInfo(type).kind === "text") {
      const texts =
        extremes[index]?.map((text) => textValue(type, onHost.get(text) as Uint8Array)) ?? [];
      summary = { min: texts[0] ?? null, max: texts[1] ?? null, mean: null };
    } else if (slot && count > 0) {
      const read = typeInfo(type).kind === "float" ? readFloats : readIntegers;
      summary = read(slot, count, column);
    }
    return { name, type, count, nullCount, ...summary };
  });
}

/** Each column's summary, as kernels/table/summaries.h lays it out. None if there are no rows. */
async function summarize(
  runtime: Runtime,
  columns: readonly Column<Span>[],
  signal: AbortSignal,
): Promise<DataView[]> {
  const chunkCount = columns[0]?.chunks.length ?? 0;
  if (chunkCount === 0) return [];
  let bytes = 0;
  const descriptions = columns.flatMap(({ type, chunks }) =>
    chunks.map(({ length, validity, offsets, values }) => {
      bytes += Math.max(values.byteLength, 4 * length);
      return {
        type: TYPE_CODES[typeInfo(type).family],
        count: length,
        textBytes: offsets ? values.byteLength : 0,
        values: values.address,
        validity: validity?.address ?? 0,
        offsets: offsets?.address ?? 0,
      };
    }),
  );
  using jobs = RecordArray.of(runtime, STATS_JOB, descriptions);
  const parts = partsFor(runtime, jobs.length, bytes);
  using partials = runtime.allocate(jobs.length * parts * SUMMARY_BYTES);
  using results = runtime.allocate(columns.length * SUMMARY_BYTES);
  await using stream = runtime.stream();
  launchJobs(stream, "tableSummarize", jobs, bytes, [partials]);
  stream.launch(
    runtime.kernel(TABLE_MODULE, "tableMergeSummaries"),
    { blocks: columns.length, bytes: partials.byteLength },
    [jobs.onDevice, columns.length, chunkCount, parts, partials, results],
  );
  await stream.synchronize();
  const { buffer } = await download(runtime, results.span, signal);
  return columns.map((_, index) => new DataView(buffer, index * SUMMARY_BYTES, SUMMARY_BYTES));
}

function readIntegers(slot: DataView, count: number, { type }: Field): Summary {
  const { family, kind, size, scale = 0 } = typeInfo(type);
  const width = Math.max(size, 8);
  const integer = (at: number, bytes: number): bigint =>
    integerAt(slot, at, bytes, kind !== "uint");
  const sum = Number(`${integer(2 * width, width + 8)}e${-scale}`);
  return {
    min: integerValue(type, integer(0, width)),
    max: integerValue(type, integer(width, width)),
    mean: family === "date32" || family === "timestamp" ? null : sum / count,
  };
}

function readFloats(slot: DataView, count: number): Summary {
  const value = (index: number): number => {
    const key = slot.getBigInt64(8 * index, true);
    const bits = BigInt64Array.of(key < 0n ? key ^ (2n ** 63n - 1n) : key);
    return new Float64Array(bits.buffer)[0] as number; // The keys of no value decode as NaN.
  };
  const [sum, lost, hugeSum] = [16, 24, 32].map((at) => slot.getFloat64(at, true)) as Triple;
  const mean = (sum + lost) / count + (hugeSum / count) * 2 ** 64;
  return { min: value(0), max: value(1), mean };
}

type Triple = [number, number, number];

/** The least and the greatest text, if there is any. */
function locateTexts({ chunks }: Column<Span>, slot: DataView | undefined): Span[] {
  if (!slot || slot.getBigUint64(0, true) === 0n) return [];
  return [0, 16].map((at) => {
    const [address, length] = [Number(slot.getBigUint64(at, true)), slot.getUint32(at + 8, true)];
    const holds = ({ values }: ColumnChunk<Span>): boolean =>
      values.address <= address && address + length <= values.address + values.byteLength;
    const { values } = chunks.find(holds) as ColumnChunk<Span>;
    return values.part(address - values.address, length);
  });
}
