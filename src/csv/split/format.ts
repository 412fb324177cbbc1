// A plan as it is stored. Every later colfeed must read each version of it.
import { ColfeedError, messageOf, requireInteger, shown, UsageError } from "../../base/errors.js";
import { requireDistinctNames, requireField, type Schema } from "../../table/types.js";
import { MAX_COLUMNS } from "../contract.js";
import { type CsvOptions, checkOptions, type Dialect } from "../options.js";

export const PLAN_VERSION = 1;
export const MOST_PARTS = 100_000;

/** The options that a part is read with, besides its file's dialect. */
export const STORED_OPTIONS = [
  "encoding",
  "nullValues",
  "trueValues",
  "falseValues",
  "decimal",
  "thousands",
  "dateFormat",
  "badRows",
] as const;
export type StoredOptions = Pick<CsvOptions, (typeof STORED_OPTIONS)[number]>;

/** Its positions count through the plan's files as if they lay end to end. */
export interface PlanPart {
  readonly start: number;
  readonly end: number;
  /** In the file that `start` is in, counted from 1. */
  readonly firstLine: number;
  readonly numRows: number;
}

/** What tells whether a file has changed. */
export interface FileIdentity {
  readonly size: number;
  /** Nanoseconds since 1970. Bytes in memory have none. */
  readonly modified?: string;
  /** Of its two ends. */
  readonly digest: string;
}

export interface PlanFile extends FileIdentity {
  readonly path: string;
  /** Text that must be decoded can be read only from its start. */
  readonly isSplittable: boolean;
  /** Of its first row, in its own text. */
  readonly start: number;
  readonly firstLine: number;
  /** Absent if it is the plan's. */
  readonly dialect?: Dialect;
  /** Of its fields. Absent if they are the schema's. */
  readonly names?: readonly string[];
}

/** What the whole input says about a column, and a part alone might not. */
export interface ColumnReading {
  readonly reason: string;
  readonly isGiven?: true;
  readonly hasDecimalComma?: true;
  readonly isMonthFirst?: true;
}

/** Plain data, which lets any process read a part of the input as the whole would be read. */
export interface CsvPlan {
  readonly version: typeof PLAN_VERSION;
  /** Of a list of files, it is the first one's. */
  readonly dialect: Dialect;
  readonly schema: Schema;
  readonly numRows: number;
  readonly parts: readonly PlanPart[];
  readonly files: readonly PlanFile[];
  /** In the schema's order. */
  readonly readings: readonly ColumnReading[];
  readonly options: StoredOptions;
  readonly skippedRows: number;
  readonly notes: readonly string[];
}

/** Where each file starts if they lie end to end, and then where the last one ends. */
export function basesOf(files: readonly PlanFile[]): number[] {
  let base = 0;
  return [0, ...files.map(({ size }) => (base += size))];
}

/** Kernels trust what a plan says, and it may have been edited or cut short. */
export function checkPlan(plan: CsvPlan): CsvPlan {
  if (typeof plan?.version !== "number") {
    throw new UsageError("a plan is what planCsv or colfeed plan gives, and this has no version");
  }
  if (plan.version !== PLAN_VERSION) {
    throw new UsageError(
      `the plan has version ${plan.version}, and this colfeed reads ${PLAN_VERSION}`,
    );
  }
  try {
    checkContents(plan);
    return plan;
  } catch (cause) {
    if (!(cause instanceof ColfeedError)) throw cause;
    throw new UsageError(`the plan is damaged: ${messageOf(cause)}`, { cause });
  }
}

function checkContents({ dialect, schema, parts, files, readings, options }: CsvPlan): void {
  checkDialect(dialect);
  requireRecords("schema", schema).forEach(requireField);
  requireDistinctNames(schema);
  requireValid("readings", requireRecords("readings", readings).length === schema.length);
  requireValid(
    "readings",
    readings.every(({ reason }) => typeof reason === "string"),
  );
  requireValid("options", isRecord(options));
  requireValid(
    "options",
    Object.keys(options).every((name) => STORED_OPTIONS.includes(name as never)),
  );
  checkOptions(options);

  const allNames = schema.map(({ name }) => name);
  const inNoFile = new Set(allNames);
  let totalBytes = 0;
  for (const file of requireRecords("files", files)) {
    totalBytes += requireInteger("a file's size", file.size, 0);
    requireInteger("a file's start", file.start, 0, file.isSplittable ? file.size : undefined);
    requireInteger("a file's firstLine", file.firstLine, 1);
    if (file.dialect !== undefined) checkDialect(file.dialect);
    const { names = allNames } = file;
    checkOptions({ names });
    requireValid("names", names.length <= MAX_COLUMNS);
    for (const name of names) inNoFile.delete(name);
  }
  for (const name of inNoFile) throw new UsageError(`no file has the column ${shown(name)}`);
  for (const { start, end, firstLine, numRows } of requireRecords("parts", parts)) {
    requireInteger("a part's start", start, 0, totalBytes);
    requireInteger("a part's end", end, start, totalBytes);
    requireInteger("a part's firstLine", firstLine, 1);
    requireInteger("a part's numRows", numRows, 0);
  }
}

function checkDialect(dialect: Dialect): void {
  const marks = [dialect?.delimiter, dialect?.quote, dialect?.escape, dialect?.comment];
  requireValid(
    "dialect",
    marks.every((mark) => mark !== undefined),
  );
  checkOptions(dialect);
}

function isRecord(value: unknown): boolean {
  return typeof value === "object" && value !== null;
}

function requireRecords<T>(name: string, list: readonly T[]): readonly T[] {
  requireValid(name, Array.isArray(list) && list.length > 0 && Array.from(list).every(isRecord));
  return list;
}

function requireValid(name: string, isValid: boolean): void {
  if (!isValid) throw new UsageError(`"${name}" is missing or malformed`);
}
