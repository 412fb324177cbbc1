// Finds the table in the front of a file, for one delimiter.
import type { Settings, Syntax } from "../options.js";
import { countHeaderRows, hasRowNames, likenessOf } from "./header.js";
import { type Front, type Place, recordsOf } from "./records.js";
import { Grid } from "./shapes.js";
import { countTitles } from "./titles.js";

/** Rows are positions in the grid. */
export interface FoundTable {
  readonly grid: Grid;
  readonly titles: number;
  readonly headerRows: number;
  readonly width: number;
  /** The header lacks a name for the first column. */
  readonly hasRowNames: boolean;
  /** It has a delimiter that occurs nowhere, since the one that does is part of its values. */
  readonly isOneColumn?: boolean;
  /** Set if the front ended too soon: where the records that it lacks start. */
  readonly cutAt?: Place;
}

export function findTable(
  front: Front,
  start: Place,
  delimiter: string,
  settings: Settings,
): FoundTable {
  const { quote = null, escape: escapeMark = null, comment = null, skipSpaces } = settings;
  const read = (skipsSpaces: boolean): FoundTable => {
    const syntax: Syntax = {
      delimiter,
      quote,
      escape: escapeMark,
      comment,
      skipSpaces: skipsSpaces,
    };
    const { records, cutAt } = recordsOf(front, start, syntax, settings.skipRows === undefined);
    return { ...tableIn(new Grid(records, syntax, settings), settings), cutAt };
  };
  if (skipSpaces !== undefined) return read(skipSpaces);
  const table = read(false);
  const hasSpaces = table.grid.records.some(({ spaced }) => spaced > 0);
  if (!hasSpaces || delimiter === " ") return table;
  const other = read(true);
  const rows = other.grid.records.slice(other.titles);
  // Without the header's word for it, one value with a space in front would do.
  return rows[0]?.spaced && rows.every(({ tight }) => tight === 0) ? other : table;
}

function tableIn(grid: Grid, settings: Settings): FoundTable {
  const titles = settings.skipRows === undefined ? countTitles(grid, settings.header !== false) : 0;
  const headerRows = Math.min(
    settings.headerRows ?? detectHeaderRows(grid, titles, settings),
    grid.length - titles,
  );
  const rows = Array.from(grid.records.keys()).slice(titles + headerRows);
  const found = { grid, titles, headerRows, hasRowNames: false };
  if (headerRows === 0) return { ...found, width: widthWithoutHeader(grid, rows, settings) };

  const named = grid.width(titles);
  const width = grid.width(rows[0] ?? titles);
  const isEven = rows.every((row) => grid.width(row) === width);
  const endsBlank = (row: number, from: number): boolean =>
    grid.cells(row).every((_, column) => column < from || grid.shape(row, column) === "blank");
  if (!isEven || width === named) return { ...found, width: named };
  // The header or the rows end in separators that the other lacks.
  if (width < named) return { ...found, width: endsBlank(titles, width) ? width : named };
  if (width > named + 1) return { ...found, width: named };
  if (rows.every((row) => endsBlank(row, named))) return { ...found, width };
  return hasRowNames(grid, rows)
    ? { ...found, width, hasRowNames: true }
    : { ...found, width: named };
}

function detectHeaderRows(grid: Grid, first: number, { names }: Settings): number {
  if (first >= grid.length) return 0;
  const below = grid.rowsBelow(first, grid.width(first));
  const isAlone = below.length === 0 && first + 1 < grid.length;
  const hasText = (): boolean =>
    grid.cells(first).some((_, at) => grid.shape(first, at) === "text");
  const likeness = isAlone && hasText() ? "unknown" : likenessOf(grid, first, below);
  if (likeness === "names") return countHeaderRows(grid, first);
  if (!names) return likeness === "values" ? 0 : 1;
  const isRepeated = (name: string, column: number): boolean =>
    name.toLowerCase() === grid.text(first, column).toLowerCase();
  return Number(names.every(isRepeated));
}

function widthWithoutHeader(grid: Grid, rows: readonly number[], settings: Settings): number {
  const widths = rows.map((row) => grid.width(row));
  const { names, badRows } = settings;
  if (badRows === "error") return widths[0] ?? names?.length ?? 0;
  if (names) return names.length;
  if (badRows === "pad") return Math.max(0, ...widths);
  return widths.toSorted((a, b) => a - b)[Math.floor(widths.length / 2)] ?? 0;
}
