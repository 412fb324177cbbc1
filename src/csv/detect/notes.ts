// Says what detection decided wherever another reading of the file is likely enough.
import { counted, excerpt } from "../../base/text.js";
import { located } from "../faults.js";
import type { Settings } from "../options.js";
import { hasGroupNames, likenessOf } from "./header.js";
import { hasHashPrefix } from "./names.js";
import type { FrontRecord } from "./records.js";
import { isTyped } from "./shapes.js";
import type { FoundTable } from "./table.js";

export function notesOn(file: string, table: FoundTable, settings: Settings): string[] {
  const { grid, titles, headerRows } = table;
  const lineOf = (row: number): number => (grid.records[row] as FrontRecord).line;
  const notes: string[] = [];
  const add = (row: number, note: string): number => notes.push(located(file, lineOf(row), note));
  if (titles > 0) {
    const lines = counted(lineOf(titles) - lineOf(0), "line");
    const first = excerpt(grid.text(0, 0));
    add(0, `skipped ${lines} above the table, from "${first}"; the skipRows option sets how many`);
  }
  if (settings.headerRows === undefined) {
    const doubt = doubtOf(table, settings);
    if (doubt) add(titles, `${doubt}; the header and headerRows options settle it`);
    if (headerRows > 1) {
      add(
        titles + 1,
        `the names are joined from ${headerRows} rows; the headerRows option sets how many`,
      );
    }
  }
  if (hasHashPrefix(table)) add(titles, "the # line is the header, and its # is dropped");
  if (table.hasRowNames)
    add(titles, "the header is one name short, so the first column holds row names");
  if (table.isOneColumn) {
    add(
      titles,
      "there is one column, with separators in its values; the delimiter option settles it",
    );
  }
  return notes;
}

function doubtOf(
  { grid, titles, headerRows, width }: FoundTable,
  { names }: Settings,
): string | undefined {
  if (headerRows === 0) {
    return names ? undefined : "the first row is taken for data, so the names are generated";
  }
  if (headerRows > 1) return undefined;
  const below = grid.rowsBelow(titles, width);
  const isValue = (cell: string, column: number): boolean =>
    /^\W*\d/.test(cell) &&
    isTyped(grid.shape(titles, column)) &&
    grid.shape(titles, column) === grid.typeIn(below, column);
  if (grid.cells(titles).some(isValue)) {
    return "the first row is taken for names, although some could be values";
  }
  const mayGoOn =
    likenessOf(grid, titles, below) === "unknown" && hasGroupNames(grid, titles, titles + 1);
  return mayGoOn ? "names are blank or repeated, and the next row may have the rest" : undefined;
}
