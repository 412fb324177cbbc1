// Where a file's rows start, and what its columns are called.
import { isUtf8 } from "node:buffer";
import { UsageError } from "../base/errors.js";
import { counted, printable } from "../base/text.js";
import type { OpenText } from "../io/text-input.js";
import type { ReadContext } from "./context.js";
import { type Detection, detect } from "./detect/front.js";
import { typedNames, uniqueNames } from "./detect/names.js";
import { notesOn } from "./detect/notes.js";
import { type FrontRecord, insideQuotes, type Place } from "./detect/records.js";
import { CsvError, tooLongError } from "./faults.js";
import type { Dialect } from "./options.js";
import { type Format, formatOf } from "./scan.js";
import { Scanner } from "./scanner.js";

export interface Layout {
  readonly file: string;
  readonly dialect: Dialect;
  readonly format: Format;
  /** Of the first row. Empty rows before it are no part of the table. */
  readonly start: Place;
  /** Set if only a range of the file is read. */
  readonly end?: number;
  /** From this column on, the names are generated. */
  readonly firstUnnamed: number;
  readonly notes: readonly string[];
  /** An estimate. */
  readonly rowBytes: number;
  /** A column's value in one of the first few rows, if there are that many. */
  valueAt(
    row: number,
    column: number,
  ): { readonly text: string; readonly line: number } | undefined;
}

export async function layOut(context: ReadContext, open: OpenText): Promise<Layout> {
  const { settings, signal } = context;
  const detection = await detect(open, settings, signal);
  // A decoded source knows its size only once its end has been read.
  const { name: file, size } = open.source;
  const { table, origin } = detection;
  const { grid, titles, headerRows, width, cutAt } = table;
  const inFile = ({ position, line }: Place): Place => ({ position: origin + position, line });
  await checkTop(context, open, detection);

  const typed = typedNames(table);
  const names = settings.names ? givenNames(file, settings.names, typed) : typed;
  const rows = grid.records.slice(titles + headerRows);
  const last = grid.records.at(-1) as FrontRecord;
  const start = rows[0] ?? (cutAt ? last.next : { position: size - origin, line: last.next.line });
  const skipRows = settings.skipRows ?? (grid.records[titles] as FrontRecord).line - 1;
  const dialect = { ...grid.syntax, skipRows, header: headerRows > 0, headerRows };
  return {
    file,
    dialect,
    format: formatOf(dialect, uniqueNames(names), width, settings),
    start: inFile(start),
    firstUnnamed: Math.max(1, names.findLastIndex((name) => name !== "") + 1),
    notes: notesOn(file, table, settings),
    rowBytes: (last.next.position - (rows[0] ?? last).position) / Math.max(rows.length, 1),
    valueAt: (row, column) =>
      rows[row] && { text: grid.text(titles + headerRows + row, column), line: rows[row].line },
  };
}

/** Throws if there is no table, or if a line that the kernels will not see has a fault. */
async function checkTop(context: ReadContext, open: OpenText, detection: Detection): Promise<void> {
  const { table, front, origin } = detection;
  const { grid, titles, headerRows, cutAt } = table;
  const { name } = open.source;
  if (grid.length === 0 && cutAt) {
    throw tooLongError(name, cutAt.line, "the header, with the lines above it,");
  }
  if (grid.length === 0) {
    const { skipRows } = context.settings;
    const below = skipRows ? ` below line ${skipRows}` : "";
    throw new CsvError(name, 1, `the file is empty${below}`);
  }

  const textOf = ({ position, next }: FrontRecord): string =>
    front.text.slice(position, next.position);
  const isBroken = (cell: string): boolean =>
    cell[0] === grid.syntax.quote &&
    /[\r\n]/.test(cell) &&
    insideQuotes(cell, grid.syntax) === undefined;
  const top = grid.records.slice(0, titles + headerRows);
  for (const record of top) {
    // U+FFFE is the byte order mark, decoded the wrong way round.
    if (textOf(record).includes("\0") || textOf(record).startsWith("\xef\xbf\xbe")) {
      const problem =
        "it is not text in this encoding; for UTF-16, give the encoding option utf-16le or utf-16be";
      throw new CsvError(name, record.line, problem);
    }
    const isValid = isUtf8(Buffer.from(textOf(record), "latin1"));
    if (isValid && !record.isFaulty && !record.cells.some(isBroken)) continue;
    // The kernels say what the fault is, as they do for any other line.
    const format = formatOf(grid.syntax, [], record.cells.length, context.settings);
    const start = { position: origin + record.position, line: record.line };
    const length = record.next.position - record.position;
    const range = { start, end: start.position + length, chunkBytes: length, chunksAhead: 0 };
    await using stream = context.runtime.stream();
    await using scanner = new Scanner(context, open.source, format, range);
    using scanned = await scanner.next(stream);
    if (scanned.fault) throw scanned.fault;
  }
}

/** Columns past the names must have none in the file either, as after a last separator. */
function givenNames(file: string, names: readonly string[], typed: readonly string[]): string[] {
  if (names.length === typed.length) return [...names];
  if (names.length === typed.length - 1 && typed.at(-1) === "") return [...names, ""];
  const counts = `${counted(names.length, "name")} for ${counted(typed.length, "column")}`;
  throw new UsageError(`${printable(file)}: the names option has ${counts}`);
}
