// What the commands that read a table share.

import { stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { type Command, InvalidArgumentError, Option } from "commander";
import { type ArrowTable, fromArrow } from "../arrow/read.js";
import { formatOf, SIGNATURE_BYTES } from "../arrow/signature.js";
import { UsageError } from "../base/errors.js";
import { printable } from "../base/text.js";
import { checkOptions } from "../csv/options.js";
import { type CsvTable, readCsv } from "../csv/read.js";
import type { DeviceName } from "../device/select.js";
import { onFile } from "../io/file-errors.js";
import { openFileSource } from "../io/file-source.js";
import type { Device } from "../memory/device.js";
import { openDevice } from "../memory/open.js";
import { note } from "./terminal.js";

export interface InputFlags {
  readonly device: DeviceName;
  readonly delimiter?: string;
  readonly chunkBytes?: number;
  readonly memoryLimit?: number;
  readonly threads?: number;
}

export type InputTable = CsvTable | ArrowTable;

const STDIN = "<stdin>";

export function wholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number.");
}

export function deviceOption(): Option {
  return new Option("--device <name>", "auto, cpu, cuda or cuda:N").default("auto");
}

/** A command whose first argument is a CSV or Arrow file. */
export function csvCommand(program: Command, name: string): Command {
  return program
    .command(name)
    .argument("<in>", 'a CSV or Arrow file, or "-" for standard input')
    .addOption(deviceOption())
    .option("--delimiter <character>", "between fields (default: a comma; \\t is a tab)", (text) =>
      text === "\\t" ? "\t" : text,
    )
    .option("--chunk-bytes <bytes>", "the text that makes one record batch", wholeNumber)
    .option("--memory-limit <bytes>", "the most device memory to take", wholeNumber)
    .option("--threads <count>", "worker threads", wholeNumber);
}

export function deviceFrom({ device, memoryLimit, threads }: InputFlags): Promise<Device> {
  return openDevice(device, { memoryLimit, threads, onWarning: note });
}

/** Opens the device and reads the table. Disposing of the result frees both. */
export async function openTable(
  path: string,
  flags: InputFlags,
): Promise<{ readonly table: InputTable } & AsyncDisposable> {
  checkOptions({ delimiter: flags.delimiter, chunkBytes: flags.chunkBytes });
  const device = await deviceFrom(flags);
  try {
    const table = await readTable(device, path, flags);
    return { table, [Symbol.asyncDispose]: () => device.dispose() };
  } catch (error) {
    await device.dispose();
    throw error;
  }
}

/** Reads Arrow or CSV, whichever the contents are. The path "-" is standard input. */
export async function readTable(
  device: Device,
  path: string,
  { delimiter, chunkBytes }: Pick<InputFlags, "delimiter" | "chunkBytes"> = {},
): Promise<InputTable> {
  const name = path === "-" ? STDIN : path;
  const { input, front } = await lookAt(device, path);
  const format = formatOf(front);
  if (!format) return await readCsv(input, { device, name, delimiter, chunkBytes });
  if (delimiter !== undefined || chunkBytes !== undefined) {
    const flag = delimiter === undefined ? "--chunk-bytes" : "--delimiter";
    throw new UsageError(`${flag} is for CSV, and ${printable(name)} is ${format}`);
  }
  return await fromArrow(input, { device, name });
}

/** The input's first bytes, and what to read then: anything but a file can be read only once. */
async function lookAt(
  { runtime }: Device,
  path: string,
): Promise<{ input: string | Uint8Array; front: Uint8Array }> {
  if (path === "-") {
    const input = await onFile(STDIN, "read", buffer(process.stdin));
    return { input, front: input };
  }
  const { signal } = new AbortController();
  const isFile = (await onFile(path, "open", stat(path))).isFile();
  await using source = await openFileSource(runtime, path, signal);
  const front = await source.peek(0, isFile ? SIGNATURE_BYTES : source.size, signal);
  return { input: isFile ? path : front, front };
}
