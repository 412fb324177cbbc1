import { fileURLToPath } from "node:url";
import { isUint8Array } from "node:util/types";
import { UsageError } from "../base/errors.js";
import { openFileSource } from "../io/file-source.js";
import { type ByteSource, deviceSource, hostSource } from "../io/source.js";
import { DeviceBuffer } from "../memory/buffer.js";
import { Device, defaultDevice } from "../memory/device.js";
import type { Runtime } from "../memory/runtime.js";
import { Table } from "../table/table.js";
import type { RecordBatch, Schema } from "../table/types.js";
import { BatchReader } from "./batches.js";
import type { Dialect, ReadContext } from "./context.js";
import { atLine } from "./faults.js";
import { readHeader, startOfText } from "./header.js";
import { decide } from "./inference.js";
import { CSV_MODULE } from "./kernels.js";
import { type CsvOptions, checkOptions } from "./options.js";
import { defaultChunkBytes } from "./plan.js";
import { Scanner } from "./scanner.js";

/** A file's path or URL, the file's bytes, or those bytes on a device. */
export type CsvInput = string | URL | Uint8Array | DeviceBuffer;

/** A table, and how it was read. */
export class CsvTable extends Table {
  /** @internal */
  constructor(
    runtime: Runtime,
    schema: Schema,
    batches: readonly RecordBatch[],
    readonly dialect: Dialect,
    /** Why each column has its type, in the schema's order. */
    readonly typeReasons: readonly string[],
  ) {
    super(runtime, schema, batches);
  }
}

/** Reads CSV into Arrow columns on a device. Each column's type is decided over all of its rows. */
export async function readCsv(input: CsvInput, options: CsvOptions = {}): Promise<CsvTable> {
  const dialect = checkOptions(options);
  const runtime = chosenRuntime(input, options.device) ?? (await defaultDevice()).runtime;
  return runtime.run(options.signal, async (signal) => {
    await using source = await openSource(runtime, input, options.name, signal);
    const kernels = await runtime.kernels(CSV_MODULE);
    const chunkBytes =
      options.chunkBytes ??
      defaultChunkBytes({
        isGpu: runtime.backend.kind === "cuda",
        isResident: source.resident !== undefined,
        threads: runtime.backend.workers.count,
        memoryLimit: runtime.devicePool.settings.limitBytes,
      });
    return await readTable({ runtime, kernels, source, dialect, chunkBytes, signal }, options);
  });
}

function chosenRuntime(input: CsvInput, device: Device | undefined): Runtime | undefined {
  if (device !== undefined && !(device instanceof Device)) {
    throw new UsageError("the device option takes what openDevice() resolves to");
  }
  if (!(input instanceof DeviceBuffer)) return device?.runtime;
  if (device && device.runtime !== input.runtime) {
    throw new UsageError("the buffer belongs to another device");
  }
  return input.runtime;
}

async function openSource(
  runtime: Runtime,
  input: CsvInput,
  name: string | undefined,
  signal: AbortSignal,
): Promise<ByteSource> {
  if (input instanceof DeviceBuffer) return deviceSource(name ?? "<device buffer>", input);
  if (isUint8Array(input)) return hostSource(runtime, name ?? "<bytes>", input);
  if (typeof input === "string") return openFileSource(runtime, input, signal);
  if (input instanceof URL && input.protocol === "file:") {
    return openFileSource(runtime, fileURLToPath(input), signal);
  }
  throw new UsageError("readCsv takes a path, a file URL, a Uint8Array or a device buffer");
}

async function readTable(context: ReadContext, { onProgress }: CsvOptions): Promise<CsvTable> {
  const { runtime, source, dialect, signal } = context;
  await using scanner = new Scanner(context, await startOfText(context));
  scanner.names = await atLine(source.name, 1, readHeader(context, scanner));
  using reader = new BatchReader(context, scanner);
  const totalBytes = source.size;
  // A file that is being written to can look faulty, and then that is the thing to report.
  await reader
    .readAll((doneBytes) => onProgress?.({ doneBytes, totalBytes }))
    .finally(() => source.checkUnchanged());
  signal.throwIfAborted();

  const verdicts = reader.kinds.map(decide);
  const schema = verdicts.map(({ type }, column) => ({
    name: scanner.names[column] as string,
    type,
  }));
  const reasons = verdicts.map(({ reason }) => reason);
  return new CsvTable(runtime, schema, reader.take(), dialect, reasons);
}
