import { UsageError } from "../base/errors.js";
import { planSource } from "../io/plan-source.js";
import type { DeviceBuffer, PinnedBuffer } from "../memory/buffer.js";
import type { Work } from "../memory/calls.js";
import { Handle } from "../memory/handle.js";
import { defaultDevice, runtimeOf } from "../memory/open.js";
import type { Access } from "../memory/ordering.js";
import type { Runtime } from "../memory/runtime.js";
import { Table } from "../table/table.js";
import type { RecordBatch, Schema } from "../table/types.js";
import { BatchReader } from "./batches.js";
import type { Dialect, ReadContext } from "./context.js";
import { atLine } from "./faults.js";
import { readHeader, startOfText } from "./header.js";
import { decide } from "./inference.js";
import { CSV_MODULE } from "./kernels.js";
import { CSV_OPTIONS, type CsvOptions, checkOptions } from "./options.js";
import { defaultChunkBytes } from "./plan.js";
import { Scanner } from "./scanner.js";

/** A file's path or URL, the file's bytes, or a buffer that holds them. */
export type CsvInput = string | URL | Uint8Array | DeviceBuffer | PinnedBuffer;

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
  const runtime =
    runtimeOf(options.device) ??
    (input instanceof Handle ? input.runtime : (await defaultDevice()).runtime);
  const plan = (access: Access): Work<CsvTable> => {
    const open = planSource(runtime, access, input, options.name);
    if (!open) {
      throw new UsageError("readCsv takes a path, a local file URL, a Uint8Array or a buffer");
    }
    return async (signal) => {
      await using source = await open(signal);
      const kernels = await runtime.kernels(CSV_MODULE);
      const chunkBytes =
        options.chunkBytes ??
        defaultChunkBytes({
          isGpu: runtime.backend.kind === "cuda",
          isResident: source.resident !== undefined,
          threads: runtime.backend.workers.count,
          memoryLimit: runtime.pools.device.pool.settings.limitBytes,
        });
      return await readTable({ runtime, kernels, source, dialect, chunkBytes, signal }, options);
    };
  };
  return runtime.calls.run(options, plan, CSV_OPTIONS);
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
