import { once } from "node:events";
import { stat } from "node:fs/promises";
import { extname } from "node:path";
import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { type Output, writeWhole } from "../io/output.js";
import type { IpcFormat } from "../table/ipc.js";
import { csvCommand, type InputFlags, openTable } from "./input.js";

export function addConvert(program: Command): void {
  csvCommand(program, "convert")
    .description("convert CSV to Arrow")
    .argument("<out>", '.arrow or .feather (IPC file), .arrows or "-" (IPC stream)')
    .action(convert);
}

const FORMATS: Record<string, IpcFormat> = {
  ".arrow": "file",
  ".feather": "file",
  ".arrows": "stream",
};

async function convert(inputPath: string, outputPath: string, flags: InputFlags): Promise<void> {
  const format = await formatOf(inputPath, outputPath);
  const signal = abortedAtInterrupt();
  // Lazy, so that an output that cannot be written is found before the input is read.
  async function* encode(): Output {
    await using input = await openTable(inputPath, flags);
    const { encodeIpc } = await import("../table/ipc.js");
    yield* encodeIpc(input.table, format, signal);
  }
  await (outputPath === "-" ? writeToStdout(encode()) : writeWhole(outputPath, encode(), signal));
}

/** Also refuses the outputs that are likely slips, such as a second CSV file from a glob. */
async function formatOf(input: string, output: string): Promise<IpcFormat> {
  if (output === "-") {
    if (process.stdout.isTTY) throw new UsageError("Arrow is binary: redirect or pipe the output");
    return "stream";
  }
  const [from, to] = await Promise.all([input, output].map((path) => stat(path).catch(() => {})));
  if (from && to?.isFile() && from.dev === to.dev && from.ino === to.ino) {
    throw new UsageError(`${output} is the input file`);
  }
  const format = FORMATS[extname(output).toLowerCase()];
  if (format) return format;
  if (to?.isFIFO() || to?.isCharacterDevice()) return "stream";
  throw new UsageError(`${output}: the output's name must end in .arrow, .feather or .arrows`);
}

async function writeToStdout(output: Output): Promise<void> {
  for await (const group of output) {
    for (const bytes of group) {
      if (!process.stdout.write(bytes)) await once(process.stdout, "drain");
    }
  }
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
