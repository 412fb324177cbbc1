// What the commands that read a CSV file share.
import { buffer } from "node:stream/consumers";
import { type Command, InvalidArgumentError, Option } from "commander";
import { checkOptions } from "../csv/options.js";
import { type CsvTable, readCsv } from "../csv/read.js";
import type { DeviceName } from "../device/select.js";
import { onFile } from "../io/file-errors.js";
import { openDevice } from "../memory/open.js";
import { note } from "./terminal.js";

export interface InputFlags {
  readonly device: DeviceName;
  readonly delimiter?: string;
  readonly chunkBytes?: number;
  readonly memoryLimit?: number;
  readonly threads?: number;
}

export function wholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number.");
}

export function deviceOption(): Option {
  return new Option("--device <name>", "auto, cpu, cuda or cuda:N").default("auto");
}

/** A command whose first argument is a CSV file. */
export function csvCommand(program: Command, name: string): Command {
  return program
    .command(name)
    .argument("<in>", 'a CSV file, or "-" for standard input')
    .addOption(deviceOption())
    .option("--delimiter <character>", "between fields (default: a comma; \\t is a tab)", (text) =>
      text === "\\t" ? "\t" : text,
    )
    .option("--chunk-bytes <bytes>", "the text that makes one record batch", wholeNumber)
    .option("--memory-limit <bytes>", "the most device memory to take", wholeNumber)
    .option("--threads <count>", "worker threads", wholeNumber);
}

/** Opens the device and reads the table. Disposing of the result frees both. */
export async function openTable(
  path: string,
  { device: deviceName, delimiter, chunkBytes, memoryLimit, threads }: InputFlags,
): Promise<{ readonly table: CsvTable } & AsyncDisposable> {
  const options = { delimiter, chunkBytes, name: "<stdin>" };
  checkOptions(options);
  const device = await openDevice(deviceName, { memoryLimit, threads, onWarning: note });
  try {
    const input = path === "-" ? await onFile(options.name, "read", buffer(process.stdin)) : path;
    const table = await readCsv(input, { ...options, device });
    return { table, [Symbol.asyncDispose]: () => device.dispose() };
  } catch (error) {
    await device.dispose();
    throw error;
  }
}
