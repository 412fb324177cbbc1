import { Scope } from "../base/lifetime.js";
import { counted } from "../base/text.js";
import type { Stream } from "../device/stream.js";
import { downloadAll } from "../memory/copy/download.js";
import { ownedBy } from "../table/chunks.js";
import type { Place, ReadContext } from "./context.js";
import { KIND, MAX_COLUMNS } from "./contract.js";
import { convertColumns } from "./convert.js";
import { CsvError } from "./faults.js";
import { headerRow, type Rows } from "./rows.js";
import type { Scanner } from "./scanner.js";

const BYTE_ORDER_MARK = Buffer.from("\uFEFF");

export async function startOfText({ source, signal }: ReadContext): Promise<Place> {
  const hasMark = BYTE_ORDER_MARK.equals(await source.peek(0, BYTE_ORDER_MARK.length, signal));
  return { position: hasMark ? BYTE_ORDER_MARK.length : 0, line: 1 };
}

/** Takes the first record that is not blank from the scanner, and returns the columns' names. */
export async function readHeader(context: ReadContext, scanner: Scanner): Promise<string[]> {
  const { runtime, source } = context;
  await using stream = runtime.stream("urgent");
  while (!scanner.isDone) {
    const { line } = scanner.place;
    using scanned = await scanner.next(stream);
    const { filled, firstFilled, firstWidth } = scanned.summary;
    if (filled === 0) continue;
    if (firstWidth > MAX_COLUMNS) {
      const problem = `the header has ${counted(firstWidth, "column")}, over the limit of ${counted(MAX_COLUMNS, "column")}`;
      throw new CsvError(source.name, line + firstFilled, problem);
    }
    using row = headerRow(scanned);
    return uniqueNames(await readCells(context, stream, row));
  }
  throw new CsvError(source.name, 1, "the file is empty");
}

async function readCells(context: ReadContext, stream: Stream, row: Rows): Promise<string[]> {
  const asText = Array.from({ length: row.columns }, (_, column) => ({ column, kinds: KIND.TEXT }));
  const chunks = (await convertColumns(context, stream, row, asText)).map(({ chunk }) => chunk);
  using scope = new Scope();
  for (const chunk of chunks) ownedBy(scope, chunk);
  const cells = chunks.map(({ values }) => values.span);
  const onHost = await downloadAll(context.runtime, cells, context.signal);
  const decoder = new TextDecoder();
  return cells.map((cell) => decoder.decode(onHost.get(cell)));
}

/** Trims the names, generates the blank ones and numbers the repeats. A name as typed never moves. */
export function uniqueNames(cells: readonly string[]): string[] {
  const typed = cells.map((cell) => cell.trim());
  const reserved = new Set(typed);
  const repeats = new Map<string, number>();
  return typed.map((name, index) => {
    const stem = name || `column_${index + 1}`;
    if (name && !repeats.has(name)) {
      repeats.set(name, 1);
      return name;
    }
    let count = repeats.get(stem) ?? 1;
    let unique = stem;
    while (reserved.has(unique)) unique = `${stem}_${++count}`;
    if (name) repeats.set(name, count);
    reserved.add(unique);
    return unique;
  });
}
