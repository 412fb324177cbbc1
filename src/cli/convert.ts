import { once } from "node:events";
import { stat } from "node:fs/promises";
import { extname } from "node:path";
import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { type Output, writeWhole } from "../io/output.js";
import type { IpcFormat } from "../table/ipc.js";
import { csvCommand, type InputFlags, withTable } from "./input.js";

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

async function convert(input: string, output: string, flags: InputFlags): Promise<void> {
  const format = await formatOf(input, output);
  await withTable(input, flags, async (table) => {
    const { encodeIpc } = await import("../table/ipc.js");
    if (output === "-")
      return writeToStdout(encodeIpc(table, format, new AbortController().signal));
    await untilInterrupted((signal) =>
      writeWhole(output, encodeIpc(table, format, signal), signal),
    );
  });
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

const INTERRUPTS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Lets `work` clean up after Ctrl-C, and then dies of the signal as the shell expects. */
async function untilInterrupted(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const controller = new AbortController();
  const interrupt = (name: NodeJS.Signals): void => controller.abort(name);
  for (const name of INTERRUPTS) process.once(name, interrupt);
  try {
    await work(controller.signal);
  } finally {
    for (const name of INTERRUPTS) process.off(name, interrupt);
    if (controller.signal.aborted) process.kill(process.pid, controller.signal.reason);
  }
}
