// Finds the lines above a table. Skipping a row would lose it, so doubt keeps a line in the table,
// where it becomes the header or an error.
import { hasRowNames, isSurelyHeader, likenessOf, startsTable } from "./header.js";
import { MOST_DETAIL_CELLS } from "./records.js";
import { type Grid, isTyped } from "./shapes.js";

/** More bare words than this, above text, are more likely the values of one column. */
const MOST_BARE_TITLES = 2;
const MOST_DETAILS = 100;

const rowsBefore = (end: number): number[] => Array.from({ length: end }, (_, row) => row);

const startsWithHash = (grid: Grid, row: number): boolean => /^"?#/.test(grid.cells(row)[0] ?? "");

/** The number of cells up to the last that is not blank. */
function usedWidth(grid: Grid, row: number): number {
  let width = grid.width(row);
  while (width > 1 && grid.shape(row, width - 1) === "blank") width--;
  return width;
}

const isEmpty = (grid: Grid, row: number): boolean =>
  grid.shape(row, 0) === "blank" && usedWidth(grid, row) === 1;

class Preamble {
  /** The table's. */
  readonly width: number;
  readonly #fullest: number;
  /** Where values start with #, as colours and tags do, it does not mark a remark. */
  readonly #hashMarksRemarks: boolean;

  constructor(private readonly grid: Grid) {
    const firstPlain = grid.records.findIndex((_, row) => !startsWithHash(grid, row));
    const rows = grid.records.map((_, row) => row).slice(Math.max(firstPlain, 0));
    this.width = this.#usualWidth(rows);
    const body = rows.filter((row) => grid.width(row) === this.width);
    this.#fullest = Math.max(...body.map((row) => usedWidth(grid, row)));
    const lastRows = body.slice(Math.floor(body.length / 2));
    this.#hashMarksRemarks = firstPlain >= 0 && !lastRows.some((row) => startsWithHash(grid, row));
  }

  /** The first row of the table. */
  findEnd(mayHaveHeader: boolean): number {
    const { grid } = this;
    let end = this.#endOfBlock();
    while (end < grid.length - 1 && this.#mayBeTitle(end)) end++;
    if (end === 0) return 0;
    if (mayHaveHeader && isSurelyHeader(grid, end)) {
      const tableRow = rowsBefore(end).find((row) => this.#isInSomeTable(row, end));
      return tableRow === undefined ? end : this.#sureTitles(tableRow, false);
    }

    if (likenessOf(grid, end, grid.rowsBelow(end, this.width)) !== "values") {
      return this.#sureTitles(end, mayHaveHeader);
    }
    const values = grid.rowsBelow(end - 1, this.width);
    const fits = (row: number): boolean =>
      grid.width(row) === this.width &&
      !this.#isRemark(row) &&
      likenessOf(grid, row, values) === "values";
    while (end > 0 && fits(end - 1)) end--;
    const hasHeader = mayHaveHeader && end > 0 && this.#mayBeHeader(end - 1, values);
    return this.#sureTitles(hasHeader ? end - 1 : end, false);
  }

  /** The most common one, unless a short table follows a longer list of details. */
  #usualWidth(rows: readonly number[]): number {
    const { grid } = this;
    const counts = new Map<number, number>();
    let usual = 0;
    for (const row of rows) {
      const width = grid.width(row);
      const count = (counts.get(width) ?? 0) + 1;
      counts.set(width, count);
      if (count + (width > 1 ? 0.5 : 0) > (counts.get(usual) ?? 0)) usual = width;
    }
    const wider = rows.find((row) => grid.width(row) > MOST_DETAIL_CELLS);
    if (usual > MOST_DETAIL_CELLS || wider === undefined) return usual;
    const isTable =
      rows.every((row) => row < wider || grid.width(row) === grid.width(wider)) &&
      isSurelyHeader(grid, wider) &&
      !(grid.width(0) === usual && startsTable(grid, 0) && usual > 1);
    return isTable ? grid.width(wider) : usual;
  }

  /** Where a header follows the first empty line, and the lines above it cannot be in its table. */
  #endOfBlock(): number {
    const { grid } = this;
    const row = grid.records.findIndex(({ followsGap }, at) => at > 0 && followsGap);
    if (row < 0 || grid.records[row + 1]?.followsGap || !startsTable(grid, row)) return 0;
    const above = rowsBefore(row).filter((at) => !isEmpty(grid, at));
    const isFull = (at: number): boolean =>
      grid.width(at) === this.width && usedWidth(grid, at) === this.#fullest;
    if (!above.some(isFull)) return row;

    // Labels and their values, or a title, over a table that is no wider.
    const below = grid.rowsBelow(row, this.width);
    const isTitle = /[ :]/.test(grid.text(0, 0));
    const areDetails = this.#fullest === 1 ? isTitle : isTitle || above.length > 1;
    const standsApart =
      this.#fullest <= MOST_DETAIL_CELLS &&
      above.length <= (this.#fullest === 1 ? MOST_BARE_TITLES : MOST_DETAILS) &&
      above.every((at) => grid.shape(at, 0) === "text" && grid.text(at, 0) !== grid.text(row, 0)) &&
      below.every((at) => isTyped(grid.shape(at, 0)));
    return areDetails && standsApart ? row : 0;
  }

  #mayBeTitle(row: number): boolean {
    const { grid } = this;
    if (grid.width(row) !== this.width || this.#isRemark(row)) return true;
    if (row > 0 && isEmpty(grid, row)) return true;
    if (this.#hashMarksRemarks && startsWithHash(grid, row)) return true;
    const used = usedWidth(grid, row);
    if (used > MOST_DETAIL_CELLS || used >= this.#fullest || grid.shape(row, 0) === "blank")
      return false;
    if (row > 0 || grid.records[1]?.followsGap || usedWidth(grid, 1) <= used) return true;
    // A first line with blank last names is the header, unless the rows below fill those columns.
    const widths = grid.rowsBelow(1, this.width).map((at) => usedWidth(grid, at));
    const isWider = (width: number): boolean => width > used;
    return used === this.#fullest - 1
      ? widths.every(isWider)
      : widths.length === 0 || widths.some(isWider);
  }

  /** A # line that does not look like names or values. */
  #isRemark(row: number): boolean {
    const { grid, width } = this;
    if (!startsWithHash(grid, row)) return false;
    const { cells, spaced } = grid.records[row] ?? { cells: [], spaced: 0 };
    if (cells.length !== width || (usedWidth(grid, row) === 1 && this.#fullest > 1)) return true;
    const [first = ""] = cells;
    const isProse = width === 1 || first.includes(": ") || (spaced > 0 && !grid.syntax.skipSpaces);
    return this.#hashMarksRemarks && /^"?#+ /.test(first) && isProse;
  }

  /** Whether a line above the header at `header` is a row of that table, or of another. */
  #isInSomeTable(row: number, header: number): boolean {
    const { grid } = this;
    const used = usedWidth(grid, row);
    if (this.#isRemark(row) || isEmpty(grid, row) || (used === 1 && this.#fullest > 1))
      return false;
    if (isTyped(grid.shape(row, 0))) return true;
    if (grid.width(row) === this.width) {
      const values = grid.rowsBelow(header, this.width);
      return used === this.#fullest && likenessOf(grid, row, values) === "values";
    }
    return used > MOST_DETAIL_CELLS && !startsWithHash(grid, row) && isSurelyHeader(grid, row);
  }

  /** For the last line above values. */
  #mayBeHeader(row: number, values: readonly number[]): boolean {
    const { grid, width } = this;
    const isProse = (_: string, column: number): boolean =>
      isTyped(grid.shape(row, column)) || /:|\w+ \w+ \w+/.test(grid.text(row, column));
    if (grid.width(row) === width) return !this.#isRemark(row) || !grid.cells(row).some(isProse);
    if (startsWithHash(grid, row)) return false;
    const lacksOneName =
      width === 2 && (this.#fullest === 1 || hasRowNames(grid, values) || !this.#isSentence(row));
    return grid.width(row) > 1 || lacksOneName;
  }

  #isSentence(row: number): boolean {
    return /[ :]|^```/.test(this.grid.text(row, 0)) || !!this.grid.records[row + 1]?.followsGap;
  }

  /** How many of the lines before `end` are titles whatever follows them. */
  #sureTitles(end: number, trustsGaps: boolean): number {
    const { grid } = this;
    const lastGap = grid.records.findLastIndex(({ followsGap }, row) => followsGap && row <= end);
    const isSure = (row: number): boolean => {
      if (this.#isRemark(row) || isEmpty(grid, row)) return true;
      if (grid.shape(row, 0) !== "text") return false;
      const used = usedWidth(grid, row);
      if (startsWithHash(grid, row)) return startsWithHash(grid, row + 1);
      if (used > MOST_DETAIL_CELLS) return false;
      if ((trustsGaps && row < lastGap) || grid.text(row, 0).endsWith(":")) return true;
      if (used > 1 || this.#fullest === 1) return false;
      const isNamePadded = grid.width(row) === 2 && this.width === 2;
      return this.#isSentence(row) || (!isNamePadded && end <= MOST_BARE_TITLES);
    };
    let count = 0;
    while (count < end && isSure(count)) count++;
    return count;
  }
}

/** How many of the grid's records are above the table. */
export function countTitles(grid: Grid, mayHaveHeader: boolean): number {
  return grid.length < 2 ? 0 : new Preamble(grid).findEnd(mayHaveHeader);
}
