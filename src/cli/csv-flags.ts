// The CSV reader's options as flags.
import { type Command, InvalidArgumentError, Option } from "commander";
import { recordsOf, textOf } from "../csv/detect/records.js";
import { BAD_ROWS_CHOICES, type CsvOptions, type Syntax } from "../csv/options.js";

/** Commander gives false for a flag such as --no-quote. */
export interface CsvFlags
  extends Omit<
    CsvOptions,
    "quote" | "thousands" | "device" | "stream" | "signal" | "name" | "plan"
  > {
  readonly quote?: string | false;
  readonly thousands?: CsvOptions["thousands"] | false;
}

const LIST: Syntax = { delimiter: ",", quote: '"', escape: null, comment: null, skipSpaces: true };

export function wholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number.");
}

/** A list is one line of CSV. A flag that is repeated adds to it. */
function list(text: string, earlier: readonly string[] = []): string[] {
  const front = { text: Buffer.from(text).toString("latin1"), isWhole: true };
  const [record, ...more] = recordsOf(front, { position: 0, line: 1 }, LIST).records;
  if (record?.isFaulty || more.length > 0) {
    throw new InvalidArgumentError("It must be one line of CSV, such as a,b.");
  }
  return [...earlier, ...(record?.cells ?? []).map((cell) => textOf(cell, LIST))];
}

function types(text: string, earlier: CsvOptions["types"]): CsvOptions["types"] {
  if (!text.includes("=") && earlier === undefined) return text as CsvOptions["types"];
  const pairs = [...text.matchAll(/\s*(.+?)\s*=\s*(\w+(?:\([^)]*\)|\[[^\]]*\])?)\s*(?:,|$)/gsy)];
  if (typeof earlier === "string" || pairs.map(([all]) => all).join("") !== text) {
    throw new InvalidArgumentError("It must be one type, or pairs such as id=int32,day=date32.");
  }
  return { ...earlier, ...Object.fromEntries(pairs.map(([, name, type]) => [name, type])) };
}

export function delimiterOption(description: string): Option {
  return new Option(
    "--delimiter <character>",
    `${description}; \\t is a tab, and "whitespace" runs of spaces and tabs`,
  ).argParser((text) => (text === "\\t" ? "\t" : text));
}

function csvFlags(): Option[] {
  const count = (flags: string, description: string): Option =>
    new Option(flags, description).argParser(wholeNumber);
  const many = (flags: string, description: string): Option =>
    new Option(flags, description).argParser(list);
  return [
    delimiterOption("between fields"),
    new Option("--quote <character>", 'around fields (default: ")'),
    new Option("--no-quote", "quotes are plain text"),
    new Option("--escape <character>", "makes the next delimiter, quote or line end plain text"),
    new Option("--comment <character>", "lines that start with it are skipped"),
    new Option("--skip-spaces", "drop the spaces after each delimiter"),
    new Option("--no-skip-spaces", "keep them"),
    new Option("--encoding <label>", "such as windows-1252 or utf-16le (default: utf-8)"),
    count("--skip-rows <count>", "lines above the table"),
    new Option("--header", "the table starts with names"),
    new Option("--no-header", "it does not"),
    count("--header-rows <count>", "how many rows the names are joined from"),
    many("--names <list>", "a name for each column, such as id,day"),
    many("--columns <list>", "the names of the columns to keep"),
    new Option("--types <types>", "one for all, or such as id=int32,day=date32").argParser(types),
    many("--null-values <list>", "spellings of null, in place of NA and the like"),
    many("--true-values <list>", "more spellings of true"),
    many("--false-values <list>", "more spellings of false"),
    new Option("--decimal <mark>", "the decimal mark: . or ,"),
    new Option("--thousands <mark>", "the mark of thousands"),
    new Option("--no-thousands", "numbers have none"),
    new Option("--date-format <format>", "such as %d/%m/%Y"),
    count("--max-rows <count>", "stop after this many rows"),
    new Option("--bad-rows <rule>", "for rows of another width").choices(BAD_ROWS_CHOICES),
    count("--chunk-bytes <bytes>", "the text that makes one record batch"),
  ];
}

export function addCsvFlags(command: Command, except?: keyof CsvFlags): Command {
  for (const option of csvFlags().filter((flag) => flag.attributeName() !== except)) {
    command.addOption(option.helpGroup("CSV options (what is left out is detected):"));
  }
  return command;
}

/** Only those that were given. */
export function csvOptionsOf(flags: CsvFlags): CsvOptions {
  const given = csvFlags().flatMap((option) => {
    const name = option.attributeName() as keyof CsvFlags;
    const isNone = flags[name] === false && (name === "quote" || name === "thousands");
    return flags[name] === undefined ? [] : [[name, isNone ? null : flags[name]]];
  });
  return Object.fromEntries(given);
}

/** The flag of the first option that was given. */
export function firstFlagOf(options: CsvOptions): string | undefined {
  return csvFlags().find((option) => {
    const value = options[option.attributeName() as keyof CsvOptions];
    return value !== undefined && option.negate === (value === false || value === null);
  })?.long;
}
