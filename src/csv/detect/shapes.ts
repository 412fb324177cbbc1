// What cells look like, which is enough to tell names from values. The kernels decide the types.
import type { Syntax } from "../options.js";
import { type SpellingOptions, USUAL_NULLS } from "../spellings.js";
import { type FrontRecord, textOf } from "./records.js";

/** A placeholder stands for a missing value, and so says nothing about its row. */
export type Shape = "blank" | "placeholder" | "text" | "number" | "bool" | "time";

const NUMBER = /^[-+−(]?[$€£¥]?[.,]?\d[\d.,'\u00a0\u202f\u2009]*(e[-+]?\d+)?( ?[%€])?\)?$/i;
const MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
const DAY = `\\d{1,4}[-/]\\d\\d?[-/]\\d{1,4}|\\d\\d?\\.\\d\\d?\\.\\d{4}|\\d\\d?[- ]${MONTH}[- ]\\d+|${MONTH} \\d\\d?,? \\d{4}`;
const CLOCK = "\\d\\d?:\\d\\d[\\d:.+ -]*([ap]m|z|utc)?";
const TIME = new RegExp(`^((${DAY})([t ]${CLOCK})?|(-?\\d+ days?,? \\+?)?${CLOCK})$`, "i");
const PLACEHOLDER = /^([-.?–—]+|[-+]?(nan|inf|infinity)|n\.a\.?|none|#[a-z/0]+[!?])$/i;
/** Letters that spell no usual value. Most cells of text need no other test. */
const WORD = /^(?!(true|false|nan|inf|infinity|none)$)[a-z]+$/i;
const MOST_VALUE_LENGTH = 80;
/** The rows below a line that it is compared with. */
const ROWS_COMPARED = 12;
/** More than the rest of a header can have at the top of a column. */
const TEXTS_ENOUGH = 3;

const TYPES: readonly Shape[] = ["number", "time", "bool"];

export function isTyped(shape: Shape): boolean {
  return TYPES.includes(shape);
}

/** The first records of a file. Cells are looked at only when asked for, as there may be many. */
export class Grid {
  readonly #shapes: Shape[][] = [];

  constructor(
    readonly records: readonly FrontRecord[],
    readonly syntax: Syntax,
    private readonly spellings: SpellingOptions,
  ) {}

  get length(): number {
    return this.records.length;
  }

  cells(row: number): readonly string[] {
    return this.records[row]?.cells ?? [];
  }

  width(row: number): number {
    return this.cells(row).length;
  }

  text(row: number, column: number): string {
    return textOf(this.cells(row)[column] ?? "", this.syntax);
  }

  shape(row: number, column: number): Shape {
    const shapes = this.#shapes[row] ?? [];
    this.#shapes[row] = shapes;
    shapes[column] ??= this.#shapeOf(row, column);
    return shapes[column];
  }

  /** Some of the rows after this one that have this width. */
  rowsBelow(row: number, width: number): number[] {
    const rows: number[] = [];
    for (let below = row + 1; below < this.length && rows.length < ROWS_COMPARED; below++) {
      if (this.width(below) === width) rows.push(below);
    }
    return rows;
  }

  /** The type that at least half of a column's values in these rows have, if there is one. */
  typeIn(rows: readonly number[], column: number): Shape | undefined {
    const first = rows.slice(0, TEXTS_ENOUGH);
    if (first.length === TEXTS_ENOUGH && first.every((row) => this.shape(row, column) === "text"))
      return undefined;
    const counts = { blank: 0, placeholder: 0, text: 0, number: 0, bool: 0, time: 0 };
    for (const row of rows) counts[this.shape(row, column)]++;
    const values = rows.length - counts.blank - counts.placeholder;
    return TYPES.find((type) => counts[type] > 0 && 2 * counts[type] >= values);
  }

  #shapeOf(row: number, column: number): Shape {
    const cell = this.cells(row)[column] ?? "";
    if (cell.length > MOST_VALUE_LENGTH) return "text";
    const isWord = WORD.test(cell);
    const text = isWord ? cell : this.text(row, column);
    const { nullValues = USUAL_NULLS, trueValues, falseValues } = this.spellings;
    if (text === "") return "blank";
    if (nullValues.includes(text)) return "placeholder";
    if (isWord && !trueValues && !falseValues) return "text";
    if (/\d/.test(text)) {
      if (TIME.test(text)) return "time";
      if (NUMBER.test(text)) return "number";
    }
    if (PLACEHOLDER.test(text)) return "placeholder";
    const isBool =
      /^(true|false)$/i.test(text) || trueValues?.includes(text) || falseValues?.includes(text);
    return isBool ? "bool" : "text";
  }
}
