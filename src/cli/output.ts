// What the commands that write a file share.
import { stat } from "node:fs/promises";
import { extname } from "node:path";
import { UsageError } from "../base/errors.js";
import { type Output, writeToStream, writeWhole } from "../io/output.js";
import type { IpcFormat } from "../table/ipc.js";
import type { Table } from "../table/table.js";

export const ARROW_OUTPUTS = '.arrow or .feather (IPC file), .arrows or "-" (IPC stream)';

const IPC_FORMATS: Record<string, IpcFormat> = {
  ".arrow": "file",
  ".feather": "file",
  ".arrows": "stream",
};
/** Spark's stream has no ending of its own, so those of other formats are refused. */
const TAKEN_ENDINGS = [...Object.keys(IPC_FORMATS), ".csv", ".tsv", ".txt", ".json", ".parquet"];

/** Refuses the outputs that are likely slips, such as a second CSV file from a glob. */
export async function arrowFormatOf(path: string, inputs: readonly string[]): Promise<IpcFormat> {
  const isPiped = await checkOutput(path, inputs);
  const format = IPC_FORMATS[endingOf(path)] ?? (isPiped ? "stream" : undefined);
  if (format) return format;
  throw new UsageError(`${path}: the output's name must end in .arrow, .feather or .arrows`);
}

export async function checkSparkOutput(path: string, inputs: readonly string[]): Promise<void> {
  const ending = endingOf(path);
  if ((await checkOutput(path, inputs)) || !TAKEN_ENDINGS.includes(ending)) return;
  throw new UsageError(`${path}: Spark's stream is no ${ending} file: use a name like rows.bin`);
}

function endingOf(path: string): string {
  return extname(path).toLowerCase();
}

/** Tells whether it is standard output, a pipe or a device, where nothing can be replaced. */
async function checkOutput(path: string, inputs: readonly string[]): Promise<boolean> {
  if (path === "-") {
    if (process.stdout.isTTY) throw new UsageError("the output is binary: redirect or pipe it");
    return true;
  }
  const [to, ...from] = await Promise.all(
    [path, ...inputs].map((each) => stat(each).catch(() => undefined)),
  );
  if (to?.isFile() && from.some((input) => input?.dev === to.dev && input.ino === to.ino)) {
    throw new UsageError(`${path} is the input file`);
  }
  return to !== undefined && (to.isFIFO() || to.isCharacterDevice());
}

/** `encode` is a generator, so an output that cannot be written is found before the input is read. */
export function writeOutput(path: string, encode: (signal: AbortSignal) => Output): Promise<void> {
  const signal = abortedAtInterrupt();
  return path === "-"
    ? writeToStream(process.stdout, encode(signal))
    : writeWhole(path, encode(signal), signal);
}

export async function* encodeArrow(
  tables: Iterable<Table> | AsyncIterable<Table>,
  format: IpcFormat,
  signal: AbortSignal,
  metadata?: ReadonlyMap<string, string>,
): Output {
  // apache-arrow takes 100 ms to load, so only the commands that write it pay.
  const { encodeIpc } = await import("../table/ipc.js");
  yield* encodeIpc(tables, format, signal, metadata);
}

/** After Ctrl-C the signal's listeners run, and then the process dies of it as the shell expects. */
function abortedAtInterrupt(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => {
      controller.abort();
      process.removeAllListeners(name).kill(process.pid, name);
    });
  }
  return controller.signal;
}
