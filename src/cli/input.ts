// What the commands that read a table share.

import { stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { type Command, InvalidArgumentError, Option } from "commander";
import { type ArrowTable, fromArrow } from "../arrow/read.js";
import { formatOf } from "../arrow/signature.js";
import { KiB } from "../base/bytes.js";
import { ColfeedError, DeviceError, FileError, UsageError } from "../base/errors.js";
import { printable } from "../base/text.js";
import { checkOptions } from "../csv/options.js";
import { type CsvTable, readCsv } from "../csv/read.js";
import type { DeviceName } from "../device/select.js";
import { fileError, onFile } from "../io/file-errors.js";
import { openFileSource } from "../io/file-source.js";
import type { Device } from "../memory/device.js";
import { openDevice } from "../memory/open.js";
import { note } from "./terminal.js";

export interface CsvFlags {
  readonly delimiter?: string;
  readonly chunkBytes?: number;
}

export interface InputFlags extends CsvFlags {
  readonly device: DeviceName;
  readonly memoryLimit?: number;
  readonly threads?: number;
}

export type InputTable = CsvTable | ArrowTable;

/** An input whose first bytes have been looked at. */
interface InputFile {
  readonly name: string;
  /** What to read: anything but a file can be read only once, and so is kept whole. */
  readonly input: string | Uint8Array;
  readonly front: Uint8Array;
}

const FRONT_BYTES = KiB;

export function wholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number.");
}

export function deviceOption(): Option {
  return new Option("--device <name>", "auto, cpu, cuda or cuda:N").default("auto");
}

export function delimiterOption(description: string): Option {
  return new Option(
    "--delimiter <character>",
    `${description} (default: a comma; \\t is a tab)`,
  ).argParser((text) => (text === "\\t" ? "\t" : text));
}

export function deviceCommand(program: Command, name: string): Command {
  return program
    .command(name)
    .addOption(deviceOption())
    .option("--memory-limit <bytes>", "the most device memory to take", wholeNumber)
    .option("--threads <count>", "worker threads", wholeNumber);
}

/** A command whose first argument is a CSV or Arrow file. */
export function tableCommand(program: Command, name: string): Command {
  return deviceCommand(program, name)
    .argument("<in>", 'a CSV or Arrow file, or "-" for standard input')
    .addOption(delimiterOption("between fields"))
    .option("--chunk-bytes <bytes>", "the text that makes one record batch", wholeNumber);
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
  flags: CsvFlags = {},
): Promise<InputTable> {
  return await tableIn(device, await lookAt(device, path), flags);
}

export async function tableIn(
  device: Device,
  { name, input, front }: InputFile,
  { delimiter, chunkBytes }: CsvFlags,
): Promise<InputTable> {
  const format = formatOf(front);
  if (!format) return await readCsv(input, { device, name, delimiter, chunkBytes });
  if (delimiter !== undefined || chunkBytes !== undefined) {
    const flag = delimiter === undefined ? "--chunk-bytes" : "--delimiter";
    throw new UsageError(`${flag} is for CSV, and ${printable(name)} is ${format}`);
  }
  return await fromArrow(input, { device, name });
}

export function metadataIn(table: InputTable): ReadonlyMap<string, string> | undefined {
  return "metadata" in table ? table.metadata : undefined;
}

export function nameOf(path: string): string {
  return path === "-" ? "<stdin>" : path;
}

export async function lookAt({ runtime }: Device, path: string): Promise<InputFile> {
  const name = nameOf(path);
  if (path === "-") {
    const input = await onFile(name, "read", buffer(process.stdin));
    return { name, input, front: input.subarray(0, FRONT_BYTES) };
  }
  const { signal } = new AbortController();
  const isFile = (await onFile(path, "open", stat(path))).isFile();
  await using source = await openFileSource(runtime, path, signal);
  const bytes = await source.peek(0, isFile ? FRONT_BYTES : source.size, signal);
  return { name, input: isFile ? path : bytes, front: bytes.subarray(0, FRONT_BYTES) };
}

/** For work whose arguments come from a file: what the library calls a wrong call is bad data. */
export async function blaming<T>(name: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const isExplained = error instanceof FileError || error instanceof DeviceError;
    throw error instanceof ColfeedError && !isExplained
      ? fileError(name, error.message, error)
      : error;
  }
}
