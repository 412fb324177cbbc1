import { isInt32Array, isTypedArray, isUint8Array, isUint32Array } from "node:util/types";
import { requireKnownOptions, UsageError, wrongAt } from "../base/errors.js";
import { planSource } from "../io/plan-source.js";
import type { ByteSource } from "../io/source.js";
import type { DeviceBuffer, Memory, PinnedBuffer } from "../memory/buffer.js";
import { CALL_OPTIONS, type CallOptions, type Work } from "../memory/calls.js";
import { enqueueDirect } from "../memory/copy/direct.js";
import { copyOrdinary } from "../memory/copy/host-array.js";
import type { Crossing } from "../memory/copy/staging.js";
import type { Device } from "../memory/device.js";
import { Handle, type Place, placeOf } from "../memory/handle.js";
import { defaultDevice, runtimeOf } from "../memory/open.js";
import type { Access } from "../memory/ordering.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { Table } from "../table/table.js";
import type { RecordBatch } from "../table/types.js";
import { MOST_BATCH_BYTES } from "./contract.js";
import { checkDescription, type RowsDescription } from "./description.js";
import { type Fetched, readToFirstFault } from "./first-fault.js";
import { type Plan, planFor } from "./plan.js";
import { readRows } from "./read.js";
import { type RowBatch, Rows } from "./rows.js";
import { readSparkStream } from "./spark-stream.js";
import { batchesIn, describedIn, planNullFault } from "./stored.js";

/** Rows that were made elsewhere, in batches like those of `toRows`. */
export interface RowBatches extends RowsDescription {
  readonly batches: readonly { readonly offsets: Memory; readonly data: Memory }[];
}

/** UnsafeRows that each follow their size: the bytes, or a file of them. */
export interface SparkStream extends Pick<RowsDescription, "schema"> {
  readonly format?: "unsaferow";
  readonly sparkStream: string | URL | Uint8Array | DeviceBuffer | PinnedBuffer;
}

/** Rows as the values of a table's only column, which is binary. */
export interface RowTable extends RowsDescription {
  readonly table: Table;
}

/** A bare table must come from `fromArrow`, with the metadata that `Rows.toArrow` gives. */
export type RowsInput = Rows | RowBatches | SparkStream | RowTable | Table;

type Source = RowBatches | RowTable | (SparkStream & RowsDescription);

export interface FromRowsOptions extends CallOptions {
  /** By default the rows' own device, and for arrays and files `defaultDevice()`. */
  readonly device?: Device;
}

const OPTIONS = ["device", ...CALL_OPTIONS];
const OFFSET_ARRAYS = [isInt32Array, isUint32Array, isUint8Array];
const WRONG_INPUT =
  "fromRows takes the result of toRows, { format, schema, batches }, { format, schema, table }, { schema, sparkStream }, or a table whose metadata describes rows";

/** Checks rows and converts them to a table. */
export async function fromRows(input: RowsInput, options: FromRowsOptions = {}): Promise<Table> {
  requireKnownOptions(options, OPTIONS);
  const source = sourceOf(input);
  const runtime =
    runtimeOf(options.device) ?? ownRuntime(source) ?? (await defaultDevice()).runtime;
  const planCall = (access: Access): Work<Table> => {
    const { format, schema } = source;
    const plan = planFor(schema, format, "read");
    const fetch = planFetch(runtime, access, plan, source);
    return async (signal) => {
      using scope = new DisposableStack();
      const read = (batches: Fetched["batches"]): Promise<RecordBatch[]> =>
        readRows(runtime, schema, plan, batches, signal);
      const fetched = await fetch(scope, signal);
      return new Table(runtime, schema, await readToFirstFault(runtime, fetched, read, signal));
    };
  };
  return runtime.calls.run(options, planCall, OPTIONS);
}

function sourceOf(input: RowsInput): Source {
  if (input instanceof Rows) return input;
  if (input instanceof Table) {
    const description = describedIn((input as { metadata?: Map<string, string> }).metadata);
    if (description) return { ...description, table: input };
  } else if (typeof input !== "object" || input === null) {
    throw new UsageError(WRONG_INPUT);
  } else if ("table" in input && input.table instanceof Table) {
    requireKnownOptions(input, ["format", "schema", "table"]);
    return { ...checkDescription(input), table: input.table };
  } else if ("sparkStream" in input) {
    requireKnownOptions(input, ["format", "schema", "sparkStream"]);
    const { format = "unsaferow", schema, sparkStream } = input;
    if (format !== "unsaferow") throw new UsageError("Spark's stream holds only unsaferow");
    return { ...checkDescription({ format, schema }), format, sparkStream };
  } else if ("batches" in input && Array.isArray(input.batches) && "format" in input) {
    requireKnownOptions(input, ["format", "schema", "batches"]);
    return { ...checkDescription(input), batches: input.batches };
  }
  throw new UsageError(WRONG_INPUT);
}

function ownRuntime(source: Source): Runtime | undefined {
  if (source instanceof Rows) return source.runtime;
  if ("table" in source) return source.table.runtime;
  const memories =
    "batches" in source
      ? source.batches.flatMap((batch) => [batch?.data, batch?.offsets])
      : [source.sparkStream];
  return memories.find((memory) => memory instanceof Handle)?.runtime;
}

/** Brings the rows to the device. The memory that this takes goes to `scope`. */
type Fetch = (scope: DisposableStack, signal: AbortSignal) => Promise<Fetched>;

function planFetch(runtime: Runtime, access: Access, plan: Plan, source: Source): Fetch {
  if ("batches" in source) return planBatches(runtime, access, source.batches);
  if ("sparkStream" in source) return planStream(runtime, access, plan, source.sparkStream);
  const fetch = planBatches(runtime, access, batchesIn(source.table));
  const findNull = planNullFault(access, source.table);
  return async (scope, signal) => ({
    ...(await fetch(scope, signal)),
    fault: await findNull?.(signal),
  });
}

function planBatches(runtime: Runtime, access: Access, given: RowBatches["batches"]): Fetch {
  const held = Array.from(given, (batch, index) => {
    try {
      return holdBatch(runtime, access, batch);
    } catch (error) {
      throw wrongAt(`batch ${index}`, error);
    }
  }).filter(({ numRows }) => numRows > 0);
  return async (scope, signal) => {
    const places = held.flatMap(({ offsets, data }) => [offsets, data]);
    const spans = await onDevice(runtime, places, scope, signal);
    const batches = held.map(({ numRows }, index) => {
      return { numRows, offsets: spans[2 * index] as Span, data: spans[2 * index + 1] as Span };
    });
    return { batches };
  };
}

function holdBatch(
  runtime: Runtime,
  access: Access,
  batch: RowBatches["batches"][number],
): RowBatch<Place> {
  const [offsets, data] = [placeOf(runtime, batch?.offsets), placeOf(runtime, batch?.data)];
  const numRows = Math.max(0, offsets.byteLength / 4 - 1);
  const isMistyped = isTypedArray(batch.offsets) && !OFFSET_ARRAYS.some((is) => is(batch.offsets));
  if (offsets.byteLength % 4 !== 0 || isMistyped) {
    throw new UsageError("the offsets must be 32-bit integers");
  }
  if (numRows === 0 && data.byteLength > 0) {
    throw new UsageError("there must be one more offset than there are rows");
  }
  if (data.byteLength > MOST_BATCH_BYTES || numRows > MOST_BATCH_BYTES / 8) {
    throw new UsageError("a batch has less than 2 GiB of rows");
  }
  access.add(offsets, "read");
  access.add(data, "read");
  return { numRows, offsets, data };
}

function planStream(runtime: Runtime, access: Access, plan: Plan, input: unknown): Fetch {
  const open = planSource(runtime, access, input, undefined);
  if (!open) {
    throw new UsageError("sparkStream must be a path, a local file URL, a Uint8Array or a buffer");
  }
  return async (scope, signal) => {
    using framing = new DisposableStack();
    await using source = await open(signal);
    const framed = await loadWhole(runtime, source, framing, signal);
    return await readSparkStream(runtime, plan, framed, scope, signal);
  };
}

async function loadWhole(
  runtime: Runtime,
  source: ByteSource,
  scope: DisposableStack,
  signal: AbortSignal,
): Promise<Span> {
  if (source.resident) {
    return (await onDevice(runtime, [source.resident.span], scope, signal))[0] as Span;
  }
  const bytes = scope.use(runtime.allocate(source.size));
  await source.read(bytes, 0, signal);
  await source.checkUnchanged();
  return bytes.span;
}

/** Kernels load eight bytes at a time, so what is on the host or is not aligned is copied. */
async function onDevice(
  runtime: Runtime,
  places: readonly Place[],
  scope: DisposableStack,
  signal: AbortSignal,
): Promise<Span[]> {
  const isUsable = (place: Place): boolean =>
    !place.isOrdinary && !place.isPinned && place.address % 8 === 0;
  if (places.every(isUsable)) return places as Span[];
  await using stream = runtime.stream();
  const uploads: Crossing[] = [];
  const spans = places.map((from) => {
    if (isUsable(from)) return from as Span;
    const { span } = scope.use(runtime.allocate(from.byteLength));
    if (from.isOrdinary) uploads.push({ direction: "upload", host: from, span });
    else enqueueDirect(runtime, stream, span, from);
    return span;
  });
  await copyOrdinary(runtime, uploads, signal);
  await stream.synchronize();
  return spans;
}
