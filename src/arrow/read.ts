import { isAnyArrayBuffer } from "node:util/types";
import { requireKnownOptions, UsageError } from "../base/errors.js";
import { checkProgress, type ProgressOptions } from "../base/progress.js";
import { pathOf } from "../io/file-errors.js";
import { planSource } from "../io/plan-source.js";
import type { ReadableSource } from "../io/source.js";
import { CALL_OPTIONS, type CallOptions, type Work } from "../memory/calls.js";
import type { Device } from "../memory/device.js";
import { Handle } from "../memory/handle.js";
import { defaultDevice, runtimeOf } from "../memory/open.js";
import type { Access } from "../memory/ordering.js";
import type { Runtime } from "../memory/runtime.js";
import { Table } from "../table/table.js";
import type { RecordBatch, Schema } from "../table/types.js";
import type { ArrowContents } from "./arrays.js";
import { inFile } from "./faults.js";
import { HostReader, type HostTable, isHostTable } from "./host-table.js";
import type { Loading } from "./loading.js";

/** A table on the host, or the path, URL or bytes of an IPC file or stream. */
export type ArrowInput = HostTable | string | URL | Uint8Array | ArrayBufferLike;

export interface ArrowOptions extends CallOptions, ProgressOptions {
  /** By default, `defaultDevice()`. */
  readonly device?: Device;
  /** What errors call an input that has no path. */
  readonly name?: string;
}

const OPTIONS = ["device", "name", "onProgress", ...CALL_OPTIONS];

/** A table that came from Arrow. */
export class ArrowTable extends Table {
  /** @internal */
  constructor(
    runtime: Runtime,
    schema: Schema,
    batches: readonly RecordBatch[],
    /** The metadata of the Arrow schema. */
    readonly metadata: ReadonlyMap<string, string>,
  ) {
    super(runtime, schema, batches);
  }
}

/** Brings Arrow data to a device, and checks it there. */
export async function fromArrow(
  input: ArrowInput,
  options: ArrowOptions = {},
): Promise<ArrowTable> {
  requireKnownOptions(options, OPTIONS);
  checkProgress(options);
  const runtime = runtimeOf(options.device) ?? (await defaultDevice()).runtime;
  const plan = (access: Access): Work<ArrowTable> => {
    const { name, load } = planInput(runtime, access, input, options.name);
    return (signal) =>
      buildTable(load, { runtime, signal, onProgress: options.onProgress }).catch((error) => {
        throw inFile(name, error);
      });
  };
  return runtime.calls.run(options, plan, OPTIONS);
}

type Load = (loading: Loading) => Promise<ArrowContents>;

function planInput(
  runtime: Runtime,
  access: Access,
  input: ArrowInput,
  givenName: string | undefined,
): { name: string; load: Load } {
  if (isHostTable(input)) {
    const name = givenName ?? "<table>";
    try {
      const reader = new HostReader(runtime, access, input);
      return { name, load: (loading) => reader.load(loading) };
    } catch (error) {
      throw inFile(name, error);
    }
  }
  const name = pathOf(input) ?? givenName ?? "<bytes>";
  const bytes = isAnyArrayBuffer(input) ? new Uint8Array(input) : input;
  const open = !(bytes instanceof Handle) && planSource(runtime, access, bytes, name);
  if (!open) {
    throw new UsageError(
      "fromArrow takes a table of apache-arrow or flechette, a path, a local file URL, a Uint8Array or an ArrayBuffer",
    );
  }
  const load: Load = async (loading) => {
    await using source = await open(loading.signal);
    // Only the programs that read IPC pay for loading its decoder.
    const { readIpc } = await import("./ipc.js");
    // A file that is being written to can look damaged, and then that is the thing to report.
    return await readIpc(source as ReadableSource, loading).finally(() => source.checkUnchanged());
  };
  return { name, load };
}

async function buildTable(load: Load, call: Omit<Loading, "scope">): Promise<ArrowTable> {
  using scope = new DisposableStack();
  const loading = { ...call, scope };
  const { columns, metadata } = await load(loading);
  const { buildBatches } = await import("./batches.js");
  const schema = columns.map(({ field }) => ({ name: field.name, type: field.type }));
  const table = new ArrowTable(
    call.runtime,
    schema,
    await buildBatches(loading, columns),
    metadata,
  );
  if (call.signal.aborted) table.dispose();
  call.signal.throwIfAborted();
  return table;
}
