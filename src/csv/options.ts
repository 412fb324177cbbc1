import {
  requireInteger,
  requireKnownOptions,
  requireOneOf,
  shown,
  UsageError,
  wrongAt,
} from "../base/errors.js";
import { checkProgress, type ProgressOptions } from "../base/progress.js";
import { CALL_OPTIONS, type CallOptions } from "../memory/calls.js";
import type { Device } from "../memory/device.js";
import { type DataType, typeInfo } from "../table/data-type.js";
import { MAX_CHUNK_BYTES } from "./plan.js";
import { checkSpellings, type SpellingOptions } from "./spellings.js";
import type { CsvPlan } from "./split/format.js";

/** How text is cut into fields. */
export interface Syntax {
  /** One ASCII character, or "whitespace" for runs of spaces and tabs. */
  readonly delimiter: string;
  readonly quote: string | null;
  /** It makes the delimiter, quote or line end after it plain text. */
  readonly escape: string | null;
  /** Lines that start with it are skipped. */
  readonly comment: string | null;
  /** Whether spaces after a delimiter are dropped. */
  readonly skipSpaces: boolean;
}

/** How a file was read. As options, it reads the file in the same way. */
export interface Dialect extends Syntax {
  /** The number of lines above the table. */
  readonly skipRows: number;
  readonly header: boolean;
  /** How many rows the names are joined from. */
  readonly headerRows: number;
}

export type CsvType = DataType | `decimal(${number},${number})`;

/** What is left out is detected or inferred. */
export interface CsvOptions
  extends Partial<Dialect>,
    SpellingOptions,
    CallOptions,
    ProgressOptions {
  /** By default a buffer's own device, and else `defaultDevice()`. */
  readonly device?: Device;
  /** What messages call an input that has no path. */
  readonly name?: string;
  /** A label that TextDecoder knows. The default is UTF-8. */
  readonly encoding?: string;
  /** A name for each column, in place of the header's. */
  readonly names?: readonly string[];
  /** The names or positions of the columns to keep. */
  readonly columns?: readonly (string | number)[];
  /** One type for all columns, or types by name. */
  readonly types?: CsvType | Readonly<Record<string, CsvType>>;
  readonly maxRows?: number;
  /** What becomes of rows with too few or too many fields. The default is "error". */
  readonly badRows?: "error" | "pad" | "skip";
  /** How much text makes one record batch. It never changes the values. */
  readonly chunkBytes?: number;
  /** What `planCsv` gave for this input. Only the range of `part`, from 0, is then read. */
  readonly plan?: CsvPlan;
  readonly part?: number;
}

/** Options that have been checked, in one spelling. The encoding is undefined for UTF-8. */
export interface Settings extends Omit<CsvOptions, "types"> {
  readonly typeOfAll?: DataType;
  readonly typesByName: ReadonlyMap<string, DataType>;
}

export const WHITESPACE = "whitespace";
export const BAD_ROWS_CHOICES = ["error", "pad", "skip"] as const;

export const CSV_OPTIONS = [
  ...["delimiter", "quote", "escape", "comment", "skipSpaces", "encoding"],
  ...["skipRows", "header", "headerRows", "names", "columns", "types"],
  ...["nullValues", "trueValues", "falseValues", "decimal", "thousands", "dateFormat"],
  ...["maxRows", "badRows", "plan", "part"],
  ...["device", "name", "chunkBytes", "onProgress", ...CALL_OPTIONS],
];

const MOST_SCALE = 76;

export function checkOptions(options: CsvOptions): Settings {
  requireKnownOptions(options, CSV_OPTIONS);
  checkProgress(options);
  const { chunkBytes, maxRows, skipRows, badRows = "error" } = options;
  if (chunkBytes !== undefined) requireInteger("chunkBytes", chunkBytes, 1, MAX_CHUNK_BYTES);
  if (maxRows !== undefined) requireInteger("maxRows", maxRows, 0);
  if (skipRows !== undefined) requireInteger("skipRows", skipRows, 0);
  return {
    ...options,
    ...checkSyntax(options),
    ...checkHeader(options),
    ...checkSpellings(options),
    ...checkTypes(options),
    badRows: requireOneOf("badRows", badRows, BAD_ROWS_CHOICES),
    encoding: checkEncoding(options),
    names: checkList("names", options.names, false),
    columns: checkList("columns", options.columns, true),
  };
}

function checkSyntax(options: CsvOptions): Partial<Syntax> {
  const { delimiter, quote = '"', comment = null, skipSpaces } = options;
  // A quote that escapes a quote is the rule anyway.
  const escapeMark = options.escape === quote ? null : (options.escape ?? null);
  if (skipSpaces !== undefined) requireOneOf("skipSpaces", skipSpaces, [true, false]);
  if (delimiter === WHITESPACE && escapeMark !== null) {
    throw new UsageError(`an escape character does not go with the delimiter "${WHITESPACE}"`);
  }
  if (delimiter === " " && skipSpaces) {
    throw new UsageError(`for runs of spaces, give the delimiter "${WHITESPACE}"`);
  }

  const taken = new Set(["\r", "\n"]);
  const marks = { quote, delimiter, escape: escapeMark, comment };
  for (const [name, mark] of Object.entries(marks)) {
    const isDelimiter = name === "delimiter";
    if (isDelimiter ? mark === undefined || mark === WHITESPACE : mark === null) continue;
    const isAscii = typeof mark === "string" && mark.length === 1 && mark < "\x80";
    if (!isAscii || taken.has(mark) || (!isDelimiter && /\s/.test(mark))) {
      const others = isDelimiter ? `, or "${WHITESPACE}"` : ", and not a space";
      throw new UsageError(
        `the ${name} must be one ASCII character that has no other meaning${others}: ${shown(mark)}`,
      );
    }
    taken.add(mark);
  }
  return marks;
}

function checkHeader({ header, headerRows }: CsvOptions): Partial<Dialect> {
  if (header !== undefined) requireOneOf("header", header, [true, false]);
  if (headerRows === undefined) return header === undefined ? {} : { headerRows: Number(header) };
  requireInteger("headerRows", headerRows, header ? 1 : 0, header === false ? 0 : 100);
  return { header: headerRows > 0 };
}

function checkEncoding({ encoding: label }: CsvOptions): string | undefined {
  if (label === undefined) return undefined;
  try {
    const { encoding } = new TextDecoder(label);
    return encoding === "utf-8" ? undefined : encoding;
  } catch (cause) {
    const problem = `unknown encoding ${shown(label)}: use one like windows-1252 or utf-16le`;
    throw new UsageError(problem, { cause });
  }
}

function checkList<Item>(
  name: string,
  list: readonly Item[] | undefined,
  takesPositions: boolean,
): Item[] | undefined {
  if (list === undefined) return undefined;
  const isItem = (item: unknown): boolean =>
    typeof item === "string" || (takesPositions && Number.isInteger(item));
  if (!Array.isArray(list) || list.length === 0 || !Array.from(list).every(isItem)) {
    const items = takesPositions ? "names or positions" : "strings";
    throw new UsageError(`${name} takes an array of one or more ${items}`);
  }
  const seen = new Set<Item>();
  const repeated = list.find((item) => seen.size === seen.add(item).size);
  if (repeated !== undefined) throw new UsageError(`${name} has ${shown(repeated)} twice`);
  return [...list];
}

function checkTypes({ types = {} }: CsvOptions): Pick<Settings, "typeOfAll" | "typesByName"> {
  if (typeof types === "string") return { typeOfAll: checkType(types), typesByName: new Map() };
  if (Object.prototype.toString.call(types) !== "[object Object]") {
    throw new UsageError(
      `types takes a type, or an object with types by name, not ${shown(types)}`,
    );
  }
  const typesByName = new Map<string, DataType>();
  for (const [name, type] of Object.entries(types)) {
    try {
      typesByName.set(name, checkType(type));
    } catch (error) {
      throw wrongAt(`column ${shown(name)}`, error);
    }
  }
  return { typesByName };
}

function checkType(given: CsvType): DataType {
  const spelled = String(given).replace(/^decimal\(/, "decimal128(");
  const type = spelled.replace(", ", ",") as DataType;
  requireInteger("a decimal's scale", typeInfo(type).scale ?? 0, -MOST_SCALE, MOST_SCALE);
  return type;
}
