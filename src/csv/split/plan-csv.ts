import { isDeepStrictEqual } from "node:util";
import { requireInteger, requireKnownOptions, UsageError } from "../../base/errors.js";
import { counted, printable } from "../../base/text.js";
import { type CsvInput, runRead } from "../call.js";
import type { Columns } from "../columns.js";
import { CSV_OPTIONS, type CsvOptions, type Settings } from "../options.js";
import type { Reader } from "../reader.js";
import type { ColumnPlan } from "../readings.js";
import { survey } from "../survey.js";
import type { Section } from "../walk.js";
import { Cutter } from "./cuts.js";
import {
  type ColumnReading,
  type CsvPlan,
  MOST_PARTS,
  PLAN_VERSION,
  type PlanFile,
  STORED_OPTIONS,
  type StoredOptions,
} from "./format.js";
import { identify } from "./identity.js";

const FOR_READS_ONLY = ["maxRows", "plan", "part"] as const;

export interface PlanOptions extends Omit<CsvOptions, (typeof FOR_READS_ONLY)[number]> {
  /** How many ranges to cut the rows into. */
  readonly parts: number;
}

type FullFile = PlanFile & Required<Pick<PlanFile, "dialect" | "names">>;

const PLAN_OPTIONS = [
  "parts",
  ...CSV_OPTIONS.filter((name) => !FOR_READS_ONLY.includes(name as never)),
];

/** Scans CSV once, for its schema and for byte ranges that can each be read alone. */
export async function planCsv(input: CsvInput, options: PlanOptions): Promise<CsvPlan> {
  requireKnownOptions(options, PLAN_OPTIONS);
  const { parts, ...forReading } = options;
  requireInteger("parts", parts, 1, MOST_PARTS);
  return await runRead(input, forReading, (reader) => planRows(reader, parts));
}

async function planRows(reader: Reader, count: number): Promise<CsvPlan> {
  const { context, columns, notes } = reader;
  const files: FullFile[] = [];
  for (const section of reader.sections) files.push(await describeFile(section, context.signal));

  await survey(reader);
  const cutter = new Cutter(context, files, count);
  const steps = reader.steps({ index: 0, count: 1 }, { onWindow: cutter.add.bind(cutter) });
  await reader.forEach(steps, (step, stream) => reader.examine(step, stream, true));

  const { dialect } = reader.sections[0] as Section;
  const { schema } = columns;
  const allNames = schema.map(({ name }) => name);
  return {
    version: PLAN_VERSION,
    dialect,
    schema,
    numRows: cutter.numRows,
    parts: cutter.parts(),
    files: files.map(({ dialect: own, names, ...file }) => ({
      ...file,
      ...(!isDeepStrictEqual(own, dialect) && { dialect: own }),
      ...(!isDeepStrictEqual(names, allNames) && { names }),
    })),
    readings: columns.inTable.map((column) => readingOf(columns, column)),
    options: storedOptions(context.settings),
    skippedRows: notes.skippedRows,
    notes: [...notes.list(), ...(count > 1 ? noteOnWholeFiles(files) : [])],
  };
}

export function unsplittableError(stream: string): UsageError {
  return new UsageError(`${printable(stream)}: a stream cannot be split`);
}

async function describeFile(section: Section, signal: AbortSignal): Promise<FullFile> {
  const { file, input, start, dialect, format } = section;
  if (input.spool) throw unsplittableError(file);
  await using open = await input.open(signal);
  return {
    path: file,
    ...(await identify(open.stored, signal)),
    isSplittable: open.source === open.stored,
    start: start.position,
    firstLine: start.line,
    dialect,
    names: format.names,
  };
}

function noteOnWholeFiles(files: readonly PlanFile[]): string[] {
  const [first, ...more] = files.filter(({ isSplittable }) => !isSplittable);
  if (!first) return [];
  const others =
    more.length > 0 ? `, and so does each of ${counted(more.length, "other file")}` : "";
  return [
    `${printable(first.path)}: it is compressed or not UTF-8, so it goes whole into one part${others}`,
  ];
}

function readingOf(columns: Columns, column: number): ColumnReading {
  const { reason, hasDecimalComma, isMonthFirst } = columns.plans[column] as ColumnPlan;
  return {
    reason,
    ...(columns.isGiven(column) && { isGiven: true }),
    ...(hasDecimalComma && { hasDecimalComma }),
    ...(isMonthFirst && { isMonthFirst }),
  };
}

function storedOptions(settings: Settings): StoredOptions {
  const given = STORED_OPTIONS.filter((name) => settings[name] !== undefined);
  return Object.fromEntries(given.map((name) => [name, settings[name]]));
}
