// Tells rows of names from rows of values.
import { type Grid, isTyped } from "./shapes.js";

const MOST_HEADER_ROWS = 3;
const YEAR = /^(1[6-9]|2[01])\d\d$/;
const IN_BRACKETS = /^[([].*[)\]]$/;

/** What a row is to the rows below. Where no column has a type, it is "unknown". */
export type Likeness = "names" | "values" | "unknown";

function someColumn(width: number, test: (column: number) => boolean): boolean {
  for (let column = 0; column < width; column++) if (test(column)) return true;
  return false;
}

export function likenessOf(grid: Grid, row: number, below: readonly number[]): Likeness {
  const width = grid.width(row);
  if (below.length === 0) {
    const hasValue = someColumn(width, (column) => isTyped(grid.shape(row, column)));
    return hasValue && !hasNumbersAsNames(grid, row, below) ? "values" : "unknown";
  }
  let [hasTypes, hasMatch] = [false, false];
  for (let column = 0; column < width; column++) {
    const type = grid.typeIn(below, column);
    if (!type) continue;
    const shape = grid.shape(row, column);
    if (shape !== type && shape !== "blank" && shape !== "placeholder") return "names";
    hasTypes = true;
    hasMatch ||= shape === type;
  }
  if (!hasTypes) return "unknown";
  // pandas leaves the name of its index blank.
  const namesAnIndex = !hasMatch && width > 1 && grid.shape(row, 0) === "blank";
  return namesAnIndex || hasNumbersAsNames(grid, row, below) ? "names" : "values";
}

/** Names, and nothing that a row of values with one bad cell would have. */
export function isSurelyHeader(grid: Grid, row: number): boolean {
  const width = grid.width(row);
  const below = grid.rowsBelow(row, width);
  if (likenessOf(grid, row, below) !== "names") return false;
  const isValue = (column: number): boolean =>
    isTyped(grid.shape(row, column)) && grid.shape(row, column) === grid.typeIn(below, column);
  return !someColumn(width, isValue) || hasNumbersAsNames(grid, row, below);
}

/** Unlike a list of labels and their values, a table has a column of one type throughout. */
export function startsTable(grid: Grid, row: number): boolean {
  const below = grid.rowsBelow(row, grid.width(row));
  const isEven = (column: number): boolean => {
    const shapes = below.map((other) => grid.shape(other, column));
    return shapes.some(isTyped) && !shapes.includes("text");
  };
  return isSurelyHeader(grid, row) && someColumn(grid.width(row), isEven);
}

/** Years, or the positions that pandas gives columns without names, above values unlike them. */
function hasNumbersAsNames(grid: Grid, row: number, below: readonly number[]): boolean {
  const columns = grid.cells(row).flatMap((_, at) => (isTyped(grid.shape(row, at)) ? at : []));
  const names = columns.map((column) => grid.text(row, column));
  if (names.length === 0 || new Set(names).size < names.length) return false;
  const values = below.flatMap((other) => columns.map((column) => grid.text(other, column)));
  if (names.every((name) => YEAR.test(name))) {
    const steps = new Set(names.slice(1).map((name, at) => Math.sign(+name - Number(names[at]))));
    const span = Math.abs(Number(names.at(-1)) - Number(names[0]));
    const isSeries = steps.size === 1 && span <= 10 * (names.length - 1);
    if (isSeries) return below.length === 0 || !values.every((value) => YEAR.test(value));
    return below.length > 0 && !values.some((value) => /^\d{4}$/.test(value));
  }
  const countsUp = names.length > 1 && names.every((name, at) => name === String(at));
  const hasIndex = grid.shape(row, 0) === "blank" && names.length === grid.width(row) - 1;
  const areFractions = values.length > 0 && values.every((value) => /[.,]|^$/.test(value));
  return countsUp && (hasIndex || (areFractions && names.length === grid.width(row)));
}

/** How many rows the header that starts at `first` has. */
export function countHeaderRows(grid: Grid, first: number): number {
  let rows = 1;
  while (rows < MOST_HEADER_ROWS && continuesHeader(grid, first + rows)) rows++;
  return rows;
}

/** Taking a row of values for names would lose it, so one odd cell beside text is not enough. */
function continuesHeader(grid: Grid, row: number): boolean {
  const width = grid.width(row);
  const below = grid.rowsBelow(row, width);
  if (width !== grid.width(row - 1) || below.length === 0) return false;
  if (width === 1) return IN_BRACKETS.test(grid.text(row, 0)) && isSurelyHeader(grid, row);
  const isValue = (column: number): boolean =>
    isTyped(grid.shape(row, column)) && !YEAR.test(grid.text(row, column));
  if (someColumn(width, isValue) || !isSurelyHeader(grid, row)) return false;

  const counts = { typed: 0, units: 0, labels: 0, blanks: 0, values: 0 };
  for (let column = 0; column < width; column++) {
    const shape = grid.shape(row, column);
    const type = grid.typeIn(below, column);
    if (type) counts.typed++;
    if (shape === "blank") counts.blanks++;
    else if (isTyped(shape)) counts.values++;
    else if (shape === "text" && type) counts.units++;
    else if (shape === "text" && !IN_BRACKETS.test(grid.text(row, column))) counts.labels++;
  }
  const { typed, units, labels, blanks, values } = counts;
  if (hasGroupNames(grid, row - 1, row)) return values === 0 ? units > 0 : values > 1;
  if (units === 0 || values > 0) return false;
  if (labels === 0) return below.length > 1 || blanks > 0;
  return below.length > 1 && units > 1 && units === typed;
}

/** A name over several columns is repeated, or followed by blanks that have names below them. */
export function hasGroupNames(grid: Grid, row: number, next: number): boolean {
  return someColumn(grid.width(row), (column) => {
    if (column === 0 || grid.shape(next, column) === "blank") return false;
    const name = grid.text(row, column);
    return name === "" || name === grid.text(row, column - 1);
  });
}

/** Whether each row below a header that is one name short starts with a name of its own. */
export function hasRowNames(grid: Grid, rows: readonly number[]): boolean {
  const { quote, delimiter } = grid.syntax;
  const names = rows.map((row) => grid.text(row, 0));
  if (names.includes("") || new Set(names).size < names.length) return false;
  if (quote && rows.every((row) => grid.cells(row)[0]?.startsWith(quote))) return true;
  const areNames =
    rows.every((row) => grid.shape(row, 0) === "text") ||
    names.every((name, at) => name === String(at + 1));
  // An unquoted 12,5 or Smith, John makes a row one field too long as well.
  const mayBeSplit = (row: number): boolean => /\d,\d+(,|$)|, /.test(grid.cells(row).join(","));
  return areNames && rows.length > 1 && !(delimiter === "," && rows.every(mayBeSplit));
}
