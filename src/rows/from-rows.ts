import { requireKnownOptions, UsageError, wrongAt } from "../base/errors.js";
import { Scope } from "../base/lifetime.js";
import { pathOf } from "../io/file-errors.js";
import { openFileSource } from "../io/file-source.js";
import type { Memory } from "../memory/buffer.js";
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
import { MOST_BATCH_BYTES } from "./contract.js";
import { checkDescription, type RowsDescription } from "./description.js";
import { type Plan, planFor } from "./plan.js";
import { readRows } from "./read.js";
import { type RowBatch, Rows } from "./rows.js";
import { readSparkStream } from "./spark-stream.js";
import { batchesIn, describedIn } from "./stored.js";

/** Rows that were made elsewhere, in batches like those of `toRows`. */
export interface RowBatches extends RowsDescription {
  readonly batches: readonly { readonly offsets: Memory; readonly data: Memory }[];
}

/** UnsafeRows that each follow their size: the bytes, or a file of them. */
export interface SparkStream extends Pick<RowsDescription, "schema"> {
  readonly format?: "unsaferow";
  readonly sparkStream: Memory | string | URL;
}

/** A table must come from `fromArrow`, with the column and metadata that `Rows.toArrow` gives. */
export type RowsInput = Rows | RowBatches | SparkStream | Table;

export interface FromRowsOptions extends CallOptions {
  /** By default the rows' own device, and for arrays and files `defaultDevice()`. */
  readonly device?: Device;
}

const OPTIONS = ["device", ...CALL_OPTIONS];
const WRONG_INPUT =
  "fromRows takes the result of toRows, { format, schema, batches }, { schema, sparkStream }, or a table whose metadata describes rows";

/** Checks rows and converts them to a table. */
export async function fromRows(input: RowsInput, options: FromRowsOptions = {}): Promise<Table> {
  requireKnownOptions(options, OPTIONS);
  const source = sourceOf(input);
  const runtime = runtimeOf(options.device) ?? ownRuntime(input) ?? (await defaultDevice()).runtime;
  const planCall = (access: Access): Work<Table> => {
    const { format, schema } = source;
    const plan = planFor(schema, format, "read");
    const fetch =
      "batches" in source
        ? planBatches(runtime, access, source.batches)
        : planStream(runtime, access, plan, source.sparkStream);
    return async (signal) => {
      using scope = new Scope();
      const batches = await fetch(scope, signal);
      return new Table(runtime, schema, await readRows(runtime, schema, plan, batches, signal));
    };
  };
  return runtime.calls.run(options, planCall, OPTIONS);
}

function sourceOf(input: RowsInput): RowBatches | (SparkStream & RowsDescription) {
  if (input instanceof Rows) return input;
  if (input instanceof Table) {
    const description = describedIn((input as { metadata?: Map<string, string> }).metadata);
    if (description) return { ...description, batches: batchesIn(input) };
  } else if (input && typeof input === "object" && "sparkStream" in input) {
    requireKnownOptions(input, ["format", "schema", "sparkStream"]);
    const { format = "unsaferow", schema, sparkStream } = input;
    if (format !== "unsaferow") throw new UsageError("Spark's stream holds only unsaferow");
    return { ...checkDescription({ format, schema }), format, sparkStream };
  } else if (Array.isArray(input?.batches) && "format" in input) {
    requireKnownOptions(input, ["format", "schema", "batches"]);
    return { ...checkDescription(input), batches: input.batches };
  }
  throw new UsageError(WRONG_INPUT);
}

function ownRuntime(input: RowsInput): Runtime | undefined {
  if (input instanceof Rows || input instanceof Table) return input.runtime;
  const memories =
    "batches" in input
      ? input.batches.flatMap((batch) => [batch?.data, batch?.offsets])
      : [input.sparkStream];
  return memories.find((memory) => memory instanceof Handle)?.runtime;
}

/** Brings the rows to the device. The memory that this takes goes to `scope`. */
type Fetch = (scope: Scope, signal: AbortSignal) => Promise<RowBatch<Span>[]>;

function planBatches(runtime: Runtime, access: Access, given: RowBatches["batches"]): Fetch {
  const batches = given.map((batch, index) => {
    try {
      return holdBatch(runtime, access, batch);
    } catch (error) {
      throw wrongAt(`batch ${index}`, error);
    }
  });
  const filled = batches.filter(({ numRows }) => numRows > 0);
  return async (scope, signal) => {
    const places = filled.flatMap(({ offsets, data }) => [offsets, data]);
    const spans = await onDevice(runtime, places, scope, signal);
    return filled.map(({ numRows }, index) => {
      return { numRows, offsets: spans[2 * index] as Span, data: spans[2 * index + 1] as Span };
    });
  };
}

function holdBatch(
  runtime: Runtime,
  access: Access,
  batch: RowBatches["batches"][number],
): RowBatch<Place> {
  const [offsets, data] = [placeOf(runtime, batch?.offsets), placeOf(runtime, batch?.data)];
  const numRows = Math.max(0, offsets.byteLength / 4 - 1);
  const elementBytes = (batch.offsets as Partial<Int32Array>).BYTES_PER_ELEMENT ?? 4;
  if (offsets.byteLength % 4 !== 0 || (elementBytes !== 1 && elementBytes !== 4)) {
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
  const source = pathOf(input) ?? placeOf(runtime, input);
  if (typeof source !== "string") access.add(source, "read");
  return async (scope, signal) => {
    using framing = new Scope();
    const [framed] =
      typeof source === "string"
        ? [await readFile(runtime, source, framing, signal)]
        : await onDevice(runtime, [source], framing, signal);
    return await readSparkStream(runtime, plan, framed as Span, scope, signal);
  };
}

async function readFile(
  runtime: Runtime,
  path: string,
  scope: Scope,
  signal: AbortSignal,
): Promise<Span> {
  await using source = await openFileSource(runtime, path, signal);
  const bytes = scope.use(runtime.allocate(source.size));
  await source.read(bytes, 0, signal);
  await source.checkUnchanged();
  return bytes.span;
}

/** Copies what is on the host or is not aligned. No caller can then change what was checked. */
async function onDevice(
  runtime: Runtime,
  places: readonly Place[],
  scope: Scope,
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
