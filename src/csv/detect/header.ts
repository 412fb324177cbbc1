// Tells rows of names from rows of values.
import { type Grid, isTyped } from "./shapes.js";

const MOST_HEADER_ROWS = 3;
const YEAR = /^(19|20)\d\d$/;
const IN_BRACKETS = /^[([].*[)\]]$/;
const UNIT =
  /^([([].*[)\]]|.*[%°/²³\p{Sc}].*|[kmcµunM]?([gmslLWVANJ]|Hz|Pa|Wh|mol)|h|min|days?|years?|count|units?|ppm|deg|K|lbs?|ft|in|EUR|USD|GBP)$/u;
const NO_VALUE =
  /^([<>~]=? ?[\d.,]+|[:x*]|n\.?d\.?|tb[ad]|unknown|missing|absent|pending|err(or)?)$/i;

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
  const counts = { typed: 0, fitting: 0, clashing: 0 };
  for (let column = 0; column < width; column++) {
    const type = grid.typeIn(below, column);
    if (!type) continue;
    const shape = grid.shape(row, column);
    counts.typed++;
    if (shape === type) counts.fitting++;
    else if (shape !== "blank" && shape !== "placeholder" && ++counts.clashing > 1) return "names";
  }
  const { typed, fitting, clashing } = counts;
  if (typed === 0) return "unknown";
  // One bad cell among values that fit is a row of values, unless they rise as names like 400, 410 do.
  if (clashing > 0 && (fitting < 2 || areRising(grid, row))) return "names";
  // pandas leaves the name of its index blank.
  const namesAnIndex = fitting === 0 && width > 1 && grid.shape(row, 0) === "blank";
  return namesAnIndex || hasNumbersAsNames(grid, row, below) ? "names" : "values";
}

/** Whether the cells after the first are numbers, each above the one before. */
function areRising(grid: Grid, row: number): boolean {
  const numbers = grid.cells(row).map((_, column) => Number(grid.text(row, column)));
  return numbers.every((number, column) => column < 2 || number > (numbers[column - 1] as number));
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

/** Years, or rising whole numbers such as the positions that pandas writes, above values unlike them. */
function hasNumbersAsNames(grid: Grid, row: number, below: readonly number[]): boolean {
  const columns = grid.cells(row).flatMap((_, at) => (isTyped(grid.shape(row, at)) ? at : []));
  const names = columns.map((column) => grid.text(row, column));
  if (names.length === 0 || new Set(names).size < names.length) return false;
  const values = below.flatMap((other) => columns.map((column) => grid.text(other, column)));
  if (names.every((name) => YEAR.test(name))) {
    const steps = new Set(names.slice(1).map((name, at) => Math.sign(+name - Number(names[at]))));
    const areYears = values.map((value) => YEAR.test(value));
    if (names.length > 1)
      return steps.size === 1 && (below.length === 0 || areYears.includes(false));
    return grid.width(row) > 1 && below.length > 0 && !areYears.includes(true);
  }
  const countsUp = names.every((name, at) => name === String(at));
  const hasIndex = grid.shape(row, 0) === "blank" && names.length === grid.width(row) - 1;
  const areFractions = values.length > 0 && values.every((value) => /[.,]|^$/.test(value));
  const areWhole = names.length > 2 && names.every((name) => /^\d+$/.test(name));
  return (countsUp && hasIndex) || (areWhole && areFractions && areRising(grid, row));
}

/** How many rows the header that starts at `first` has. */
export function countHeaderRows(grid: Grid, first: number): number {
  let rows = 1;
  while (rows < MOST_HEADER_ROWS && continuesHeader(grid, first + rows)) rows++;
  return rows;
}

/** Taking a row of values for names would lose it, so it takes units, blanks or group names. */
function continuesHeader(grid: Grid, row: number): boolean {
  const width = grid.width(row);
  const below = grid.rowsBelow(row, width);
  if (width !== grid.width(row - 1) || below.length === 0) return false;
  if (width === 1) return IN_BRACKETS.test(grid.text(row, 0)) && isSurelyHeader(grid, row);
  const isValue = (column: number): boolean =>
    isTyped(grid.shape(row, column)) && !YEAR.test(grid.text(row, column));
  if (someColumn(width, isValue) || !isSurelyHeader(grid, row)) return false;

  const hasGroups = hasGroupNames(grid, row - 1, row);
  const counts = { typed: 0, words: 0, units: 0, labels: 0, blanks: 0, years: 0 };
  for (let column = 0; column < width; column++) {
    const shape = grid.shape(row, column);
    const text = grid.text(row, column);
    const isTypedBelow = grid.typeIn(below, column) !== undefined;
    if (isTypedBelow) counts.typed++;
    if (shape === "blank") counts.blanks++;
    if (isTyped(shape)) counts.years++;
    if (shape !== "text") continue;
    if (!isTypedBelow) counts.labels += Number(!IN_BRACKETS.test(text));
    else if (!NO_VALUE.test(text) && (!/\d\d/.test(text) || IN_BRACKETS.test(text) || hasGroups))
      counts.words++;
    if (isTypedBelow && UNIT.test(text)) counts.units++;
  }
  const { typed, words, units, labels, blanks, years } = counts;
  if (years > 0) return hasGroups && years > 1;
  if (words === 0) return false;
  if (labels === 0) return below.length > 1 || blanks > 0 || units > 0;
  // With text beside them, the words may as well be a row's odd values.
  return words === typed && (hasGroups || (words > 1 && 2 * units >= words));
}

/** A name over several columns is repeated, or followed by blanks that have names and values below. */
export function hasGroupNames(grid: Grid, row: number, next: number): boolean {
  return someColumn(grid.width(row), (column) => {
    if (column === 0 || grid.shape(next, column) === "blank") return false;
    const name = grid.text(row, column);
    return name === ""
      ? grid.shape(next + 1, column) !== "blank"
      : name === grid.text(row, column - 1);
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
  const mayBeSplit = (row: number): boolean => /\d,\d|, /.test(grid.cells(row).join(","));
  return areNames && rows.length > 1 && !(delimiter === "," && rows.every(mayBeSplit));
}
