// What the commands that read a table share.
import { type Command, Option } from "commander";
import { type ArrowTable, fromArrow } from "../arrow/read.js";
import { formatOf } from "../arrow/signature.js";
import { UsageError } from "../base/errors.js";
import { printable } from "../base/text.js";
import { CsvBatches } from "../csv/batches.js";
import { type CsvOptions, checkOptions } from "../csv/options.js";
import { readCsv } from "../csv/read.js";
import { type CsvPlan, checkPlan } from "../csv/split/format.js";
import { planCsv, unsplittableError } from "../csv/split/plan-csv.js";
import type { CsvTable } from "../csv/table.js";
import type { DeviceName } from "../device/select.js";
import type { Device } from "../memory/device.js";
import { openDevice } from "../memory/open.js";
import { addCsvFlags, type CsvFlags, csvOptionsOf, firstFlagOf, wholeNumber } from "./csv-flags.js";
import { type InputFile, lookAt, wholeOf } from "./input-file.js";
import { readJson } from "./json.js";
import { note } from "./terminal.js";

export interface InputFlags extends CsvFlags {
  readonly device: DeviceName;
  readonly memoryLimit?: number;
  readonly threads?: number;
  /** A path. */
  readonly plan?: string;
  readonly part?: number;
}

export type InputTable = CsvTable | ArrowTable;

export const TABLE_INPUTS = 'a CSV or Arrow file, several CSV files, or "-" for standard input';

export function deviceOption(): Option {
  return new Option("--device <name>", "auto, cpu, cuda or cuda:N").default("auto");
}

export function deviceCommand(program: Command, name: string): Command {
  return program
    .command(name)
    .addOption(deviceOption())
    .option("--memory-limit <bytes>", "the most device memory to take", wholeNumber)
    .option("--threads <count>", "worker threads", wholeNumber);
}

/** A command that reads CSV or Arrow. */
export function tableCommand(program: Command, name: string): Command {
  return addCsvFlags(deviceCommand(program, name))
    .option(
      "--plan <file>",
      'what "colfeed plan" printed for this input, or "-" for standard input',
    )
    .option("--part <number>", "the part of that plan to read, from 0", wholeNumber);
}

/** Commander takes a list only as the last argument, so the output is parted from it here. */
export function inputsAndOutput(paths: readonly string[]): [string[], string] {
  if (paths.length < 2) throw new UsageError("missing required argument 'out'");
  return [paths.slice(0, -1), paths.at(-1) as string];
}

export function deviceFrom({ device, memoryLimit, threads }: InputFlags): Promise<Device> {
  return openDevice(device, { memoryLimit, threads, onWarning: note });
}

/** Files that have been looked at, and how to read them. Their contents tell their format. */
export class TableInput {
  constructor(
    private readonly device: Device,
    private readonly files: readonly InputFile[],
    private readonly options: CsvOptions,
  ) {
    const misuse = files.length > 1 ? "a list of files" : firstFlagOf(options);
    if (misuse) this.#requireCsv(misuse);
  }

  get isArrow(): boolean {
    return this.files.some(({ front }) => formatOf(front));
  }

  /** `more` applies to CSV only. */
  async table(more: CsvOptions = {}): Promise<InputTable> {
    if (!this.isArrow) return await readCsv(...this.#csv(more));
    const [file] = this.files as [InputFile];
    return await fromArrow(await wholeOf(file), { device: this.device, name: file.name });
  }

  /** Of CSV, with the types of the whole input. */
  batches(more: CsvOptions = {}): CsvBatches {
    return new CsvBatches(...this.#csv(more), true);
  }

  plan(parts: number, more: CsvOptions): Promise<CsvPlan> {
    this.#requireCsv("plan");
    const stream = this.files.find(({ input }) => typeof input !== "string");
    if (stream) throw unsplittableError(stream.name);
    const [inputs, options] = this.#csv(more);
    return planCsv(inputs, { ...options, parts });
  }

  #requireCsv(forWhat: string): void {
    const arrow = this.files.find(({ front }) => formatOf(front));
    if (!arrow) return;
    throw new UsageError(
      `${forWhat} is for CSV, and ${printable(arrow.name)} is ${formatOf(arrow.front)}`,
    );
  }

  #csv(more: CsvOptions): [InputFile["input"][], CsvOptions] {
    const { device, files, options } = this;
    const name = files.find(({ input }) => typeof input !== "string")?.name;
    return [files.map(({ input }) => input), { ...options, ...more, device, name }];
  }
}

/** Opens the device too. Disposing of the result frees it, and all that was read. */
export async function openInput(
  paths: readonly string[],
  flags: InputFlags,
): Promise<TableInput & AsyncDisposable> {
  const options = csvOptionsOf(flags);
  checkOptions(options);
  if ([...paths, flags.plan].filter((path) => path === "-").length > 1) {
    throw new UsageError("standard input can be read only once");
  }
  if ((flags.plan === undefined) !== (flags.part === undefined)) {
    throw new UsageError("--plan and --part go together");
  }
  if (flags.plan !== undefined && paths.includes("-")) {
    throw new UsageError("a plan is for files, and not for standard input");
  }
  const device = await deviceFrom(flags);
  try {
    const input =
      flags.plan === undefined
        ? new TableInput(device, await lookAtAll(device, paths), options)
        : new TableInput(device, paths.map(unopened), {
            ...options,
            plan: await readJson(await lookAt(device, flags.plan), (json) =>
              checkPlan(json as CsvPlan),
            ),
            part: flags.part,
          });
    return Object.assign(input, { [Symbol.asyncDispose]: () => device.dispose() });
  } catch (error) {
    await device.dispose();
    throw error;
  }
}

async function lookAtAll(device: Device, paths: readonly string[]): Promise<InputFile[]> {
  const files: InputFile[] = [];
  for (const path of paths) {
    const file = await lookAt(device, path);
    // A copy, since the front of a small file would keep all of it.
    files.push({ ...file, front: Uint8Array.from(file.front) });
  }
  return files;
}

/** A part opens only the files that it needs. */
function unopened(path: string): InputFile {
  return { name: path, input: path, front: new Uint8Array() };
}

export function metadataIn(table: InputTable): ReadonlyMap<string, string> | undefined {
  return "metadata" in table ? table.metadata : undefined;
}

/** Prints what the reader has to say about the table. */
export function withNotes(table: InputTable): InputTable {
  if ("notes" in table) table.notes.forEach(note);
  return table;
}
