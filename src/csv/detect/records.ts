// Cuts the front of a file into records for detection, by the rules that the kernels follow.
// The text is held as Latin-1, so that each character is one byte.
import { MAX_COLUMNS } from "../contract.js";
import { type Syntax, WHITESPACE } from "../options.js";

export interface Front {
  readonly text: string;
  /** The file ends where the text does. */
  readonly isWhole: boolean;
}

/** The start of a record. Lines count from 1, as in an editor. */
export interface Place {
  readonly position: number;
  readonly line: number;
}

/** A record that is no comment and has a field that is not blank. */
export interface FrontRecord extends Place {
  /** As typed, quotes included. */
  readonly cells: readonly string[];
  readonly next: Place;
  /** The record before it is empty. */
  readonly followsGap: boolean;
  /** It has too many fields or a quote that does not close, and so nothing follows it. */
  readonly isFaulty: boolean;
  /** How many of its delimiters have a space after them, and how many have unquoted text. */
  readonly spaced: number;
  readonly tight: number;
}

export interface FrontRecords {
  readonly records: readonly FrontRecord[];
  /** Set if the front ended too soon: where the records that it lacks start. */
  readonly cutAt?: Place;
}

const [TAB, LF, CR, SPACE] = [9, 10, 13, 32];
/** Enough records of one width in a row show the table, and more would only take time. */
const ENOUGH = { rows: 14, narrowRows: 200, records: 5000 };
/** So many cells may be a label and its value, above the table. */
export const MOST_DETAIL_CELLS = 2;

const LINE = /[^\r\n]*/y;

const codeOf = (mark: string | null): number => (mark?.length === 1 ? mark.charCodeAt(0) : -1);
const isLineEnd = (code: number): boolean => code === LF || code === CR;

class Splitter {
  position: number;
  line: number;
  #isQuoted = false;
  readonly #delimiter: number;
  readonly #quote: number;
  readonly #escape: number;
  readonly #comment: number;
  readonly #hasRuns: boolean;

  constructor(
    private readonly text: string,
    private readonly syntax: Syntax,
    start: Place,
  ) {
    ({ position: this.position, line: this.line } = start);
    this.#delimiter = codeOf(syntax.delimiter);
    this.#quote = codeOf(syntax.quote);
    this.#escape = codeOf(syntax.escape);
    this.#comment = codeOf(syntax.comment);
    this.#hasRuns = syntax.delimiter === WHITESPACE;
  }

  /** A comment has no cells. */
  take(followsGap: boolean): FrontRecord {
    const { text, position, line } = this;
    let spaced = 0;
    let tight = 0;
    this.#skipPadding();
    const isComment = text.charCodeAt(this.position) === this.#comment;
    while (isComment && !this.#isAtEnd()) this.position++;
    const taken = isComment ? [] : this.#takePlainLine();
    const cells = taken ?? [];
    while (!taken && cells.length <= MAX_COLUMNS) {
      cells.push(this.#takeCell());
      if (this.#hasRuns) this.#skipPadding();
      if (this.#isAtEnd()) break;
      if (this.#hasRuns) continue;
      const code = text.charCodeAt(++this.position);
      if (code === SPACE) spaced++;
      else if (code !== this.#quote && code !== this.#delimiter && !this.#isAtEnd()) tight++;
      this.#skipPadding();
    }
    if (text.startsWith("\r\n", this.position)) this.position++;
    const next = { position: Math.min(++this.position, text.length), line: ++this.line };
    const isFaulty = this.#isQuoted || cells.length > MAX_COLUMNS;
    return { position, line, cells, next, followsGap, isFaulty, spaced, tight };
  }

  /** Every read waits for detection, and the engine splits a line far faster than a loop does. */
  #takePlainLine(): string[] | undefined {
    const { delimiter, quote, escape: escapeMark, skipSpaces } = this.syntax;
    if (this.#hasRuns || skipSpaces) return undefined;
    LINE.lastIndex = this.position;
    const [line = ""] = LINE.exec(this.text) ?? [];
    if ([quote, escapeMark, `${delimiter} `].some((mark) => mark && line.includes(mark)))
      return undefined;
    this.position += line.length;
    return line.split(delimiter, MAX_COLUMNS + 1);
  }

  #isAtEnd(): boolean {
    return this.position >= this.text.length || isLineEnd(this.text.charCodeAt(this.position));
  }

  #skipPadding(): void {
    if (!this.#hasRuns && !this.syntax.skipSpaces) return;
    for (; ; this.position++) {
      const code = this.text.charCodeAt(this.position);
      if (code !== SPACE && !(this.#hasRuns && code === TAB)) return;
    }
  }

  #takeCell(): string {
    const { text, position: start } = this;
    let at = start;
    let mayOpen = true;
    let isQuoted = false;
    for (; at < text.length; at++) {
      let code = text.charCodeAt(at);
      if (code === this.#quote && (isQuoted || mayOpen)) {
        isQuoted = !isQuoted;
        mayOpen = true;
        continue;
      }
      mayOpen = false;
      if (code === this.#escape && isEscapable(this.syntax, text.charAt(at + 1))) {
        at += text.startsWith("\r\n", at + 1) ? 2 : 1;
        code = text.charCodeAt(at);
      } else if (!isQuoted) {
        if (code === this.#delimiter || isLineEnd(code)) break;
        if (this.#hasRuns && (code === SPACE || code === TAB)) break;
      }
      if (code === LF || (code === CR && text.charCodeAt(at + 1) !== LF)) this.line++;
    }
    this.position = at;
    this.#isQuoted = isQuoted;
    return text.slice(start, at);
  }
}

function isEscapable(syntax: Syntax, character: string): boolean {
  const { delimiter, quote, comment } = syntax;
  return ["\r", "\n", delimiter, quote, syntax.escape, comment].includes(character);
}

/** A # line, or a few cells and their padding. */
export function mayBeTitle({ cells }: FrontRecord): boolean {
  const isPadded =
    cells.length > MOST_DETAIL_CELLS + 1 &&
    cells.findLastIndex((cell) => cell !== "") < MOST_DETAIL_CELLS;
  return isPadded || cells[0]?.[0] === "#";
}

/** If `mayHaveRemarks` is set, a quote does not carry one of the first # lines past its end. */
export function recordsOf(
  { text, isWhole }: Front,
  start: Place,
  syntax: Syntax,
  mayHaveRemarks = false,
): FrontRecords {
  let splitter = new Splitter(text, syntax, start);
  const records: FrontRecord[] = [];
  let [evenRows, followsGap, isAtTop] = [0, false, mayHaveRemarks];
  // A last line without an end is of no use, unless it may show that there are too many columns.
  const lastEnd = isWhole ? text.length : text.lastIndexOf("\n");
  const end =
    text.length - lastEnd > MAX_COLUMNS || text.includes("\r", lastEnd + 1) ? text.length : lastEnd;
  while (splitter.position < end) {
    let record = splitter.take(followsGap);
    const isRemark = isAtTop && text.startsWith("# ", record.position);
    if (isRemark && (record.isFaulty || record.next.line > record.line + 1)) {
      splitter = new Splitter(text, { ...syntax, quote: null, escape: null }, record);
      record = splitter.take(followsGap);
      splitter = new Splitter(text, syntax, record.next);
    }
    const width = record.cells.length;
    if (!isWhole && splitter.position >= text.length && width <= MAX_COLUMNS) break;
    if (!record.isFaulty && record.cells.every((cell) => /^[ \t]*$/.test(cell))) {
      followsGap ||= width > 0;
      continue;
    }
    isAtTop &&= text[record.position] === "#";
    const isEven = width === records.at(-1)?.cells.length && !mayBeTitle(record);
    evenRows = isEven ? evenRows + 1 : 1;
    records.push(record);
    // Where every field is quoted, so are those of an empty row.
    followsGap = record.cells.every((cell) => cell === `${syntax.quote}${syntax.quote}`);
    const showsTable = evenRows >= (width > MOST_DETAIL_CELLS ? ENOUGH.rows : ENOUGH.narrowRows);
    if (record.isFaulty || showsTable || records.length >= ENOUGH.records) return { records };
  }
  return { records, cutAt: isWhole ? undefined : (records.at(-1)?.next ?? start) };
}

/** What is between a cell's quotes, if it is quoted as it should be. */
export function insideQuotes(cell: string, syntax: Syntax): string | undefined {
  const { quote } = syntax;
  if (!quote || cell.length < 2 || !cell.startsWith(quote)) return undefined;
  for (let at = 1; at < cell.length; at++) {
    if (cell[at] === syntax.escape && isEscapable(syntax, cell.charAt(at + 1))) at++;
    else if (cell[at] === quote && cell[++at] !== quote) {
      return at === cell.length ? cell.slice(1, -1) : undefined;
    }
  }
  return undefined;
}

/** A cell's value, without the quotes and spaces around it. */
export function textOf(cell: string, syntax: Syntax): string {
  const typed = (/[\x80-\xff]/.test(cell) ? Buffer.from(cell, "latin1").toString() : cell).trim();
  const inside = insideQuotes(typed, syntax);
  const { quote } = syntax;
  if (!syntax.escape)
    return inside?.replaceAll(`${quote}${quote}`, () => `${quote}`).trim() ?? typed;
  const source = inside ?? typed;
  let text = "";
  for (let at = 0; at < source.length; at++) {
    const isDoubled = inside !== undefined && source[at] === syntax.quote;
    const isEscape = source[at] === syntax.escape && isEscapable(syntax, source.charAt(at + 1));
    text += source.charAt(isDoubled || isEscape ? ++at : at);
  }
  return text.trim();
}
