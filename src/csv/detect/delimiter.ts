// Chooses the delimiter, by the table that each would give.
import type { Settings } from "../options.js";
import { isSurelyHeader, likenessOf } from "./header.js";
import type { Front, FrontRecord, Place } from "./records.js";
import { type FoundTable, findTable } from "./table.js";

/** Of two that do equally well, the earlier is less likely to be in a value. */
const DELIMITERS = ["\t", ",", ";", "|"];
const ROWS_JUDGED = 20;
const NUMBER_WITH_COMMAS = /^\s*[-+]?\d[\d.]*(,\d+)?(e[-+]?\d+)?\s*[%\x80-\xff]*\s*$/i;

export function findDelimited(front: Front, start: Place, settings: Settings): FoundTable {
  const taken = [settings.quote, settings.escape, settings.comment];
  const free = DELIMITERS.filter((delimiter) => !taken.includes(delimiter));
  const usual = free.includes(",") ? "," : (free[0] as string);
  const tables = free
    .filter((delimiter) => delimiter === usual || front.text.includes(delimiter, start.position))
    .map((delimiter) => findTable(front, start, delimiter, settings))
    .filter((table) => table.grid.syntax.delimiter === usual || splitsRows(table));
  const costs = tables.length > 1 ? tables.map(costOf) : [0];
  const best = tables[costs.indexOf(Math.min(...costs))] as FoundTable;
  if (!mayBeOneColumn(best)) return best;
  const unused = free.find((each) => each !== "\t" && !front.text.includes(each, start.position));
  return unused ? { ...findTable(front, start, unused, settings), isOneColumn: true } : best;
}

function splitsRows({ grid, titles, width }: FoundTable): boolean {
  const rows = grid.records.slice(titles);
  const split = rows.filter(({ cells }) => cells.length > 1).length;
  // A header of several names over one short row is a ragged table, and not a single column.
  return width > 1 && (2 * split > rows.length || (rows.length === 2 && width > 2));
}

/** A wrong delimiter leaves uneven rows, the right one in its cells, and a header that is no row. */
function costOf({ grid, titles, headerRows, width }: FoundTable): number {
  const { delimiter, quote } = grid.syntax;
  const others = DELIMITERS.filter((other) => other !== delimiter);
  const rows = grid.records.slice(titles, titles + ROWS_JUDGED);
  let [cellCount, messy, uneven] = [0, 0, 0];
  rows.forEach(({ cells, isFaulty }, index) => {
    if (isFaulty || (cells.length !== width && index >= headerRows)) uneven++;
    cellCount += cells.length;
    cells.forEach((cell, column) => {
      if (quote && cell.startsWith(quote) && cell.endsWith(quote) && cell.length > 1) {
        if (others.some((other) => cell.includes(quote + other + quote))) messy++;
        return;
      }
      const marks = others.filter((other) => cell.includes(other));
      if (marks.length === 0 || grid.shape(titles + index, column) !== "text") return;
      messy += marks.every((mark) => mark === "," && cell.includes(", ")) ? 0.5 : 1;
    });
  });
  const doubt = titles > 0 && !isSurelyHeader(grid, titles) ? (2 * titles) / grid.length : 0;
  const oddity = (titles > 0 ? 0.05 : 0) + (headerRows === 0 ? 0.1 : 0) + (width < 2 ? 0.2 : 0);
  return messy / Math.max(cellCount, 1) + uneven / Math.max(rows.length, 1) + doubt + oddity;
}

/** A spreadsheet quotes only its own delimiter, so one column of 12,5 or a|b looks like a table. */
function mayBeOneColumn({ grid, titles, headerRows }: FoundTable): boolean {
  const [first, ...rows] = grid.records;
  const name = grid.text(0, 0);
  if (first?.cells.length !== 1 || name.startsWith("#")) return false;
  if (!rows.some(({ cells }) => cells.length > 1)) return false;
  const isTitle = name.includes(" ");
  const { delimiter } = grid.syntax;
  const isDecimal = ({ cells }: FrontRecord, row: number): boolean =>
    NUMBER_WITH_COMMAS.test(cells.join(",")) ||
    (cells.length === 1 && grid.shape(row + 1, 0) !== "text");
  if (delimiter === "," && rows.every(isDecimal)) return !(isTitle && rows[0]?.followsGap);

  // Only text follows, so nothing shows that the second line is a header.
  const isGuess = titles === 1 && headerRows === 1 && !rows[0]?.followsGap;
  if (!isGuess || likenessOf(grid, 1, grid.rowsBelow(1, grid.width(1))) !== "unknown") return false;
  if (delimiter === ",") return rows.every(({ spaced, cells }) => spaced === cells.length - 1);
  return delimiter !== "\t" && !isTitle;
}
