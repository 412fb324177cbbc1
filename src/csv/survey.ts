// Looks at every column of the first rows, which gives the first guesses.
import { KIND } from "./contract.js";
import { CsvError } from "./faults.js";
import {
  BOTH_MARKS,
  BOTH_ORDERS,
  DOUBTFUL_MARKS,
  marksNeeded,
  RARELY_HAS_COMMA,
} from "./inference.js";
import type { Reader } from "./reader.js";
import { bitsOf, type Tally } from "./tally.js";
import { type Step, walk } from "./walk.js";

const FIRST_ROWS = 1024;
const RARE_SHARE = 0.1;
const UNTYPED = KIND.TEXT | KIND.CODE;

/** The tallies of the first rows, in file order. */
class Sample implements Disposable {
  rows = 0;
  readonly #tallies: { tally: Tally; firstRow: number }[] = [];

  add(tally: Tally, rows: number): void {
    this.#tallies.push({ tally, firstRow: this.rows });
    this.rows += rows;
  }

  count(column: number, kind: number): number {
    const bit = 31 - Math.clz32(kind);
    let count = 0;
    for (const { tally } of this.#tallies) count += tally.countAt(column, bit);
    return count;
  }

  /** Those of the kinds that the column has, in the order in which they appear. */
  inOrder(column: number, kinds: number): number[] {
    const sightings = this.#tallies.flatMap(({ tally, firstRow }) =>
      bitsOf(tally.kindsAt(column) & kinds).map((bit) => ({
        kind: 1 << bit,
        row: firstRow + tally.firstRowAt(column, bit),
      })),
    );
    return sightings.sort((a, b) => a.row - b.row).map(({ kind }) => kind);
  }

  [Symbol.dispose](): void {
    for (const { tally } of this.#tallies) tally[Symbol.dispose]();
  }
}

/** It looks at a first step that the caller has, if that holds enough rows, and else reads its own. */
export async function survey(reader: Reader, first?: Step): Promise<void> {
  if (reader.planned) return;
  const { context, columns, sections } = reader;
  const { settings } = context;
  const all = columns.names.map((_, column) => column);
  const mostRows = Math.min(FIRST_ROWS, settings.maxRows ?? FIRST_ROWS);
  using sample = new Sample();
  try {
    const steps =
      first && (first.isLast || first.rows.count >= mostRows)
        ? [{ ...first, rows: first.rows.part(0, mostRows) }]
        : walk(context, sections, { mostRows, columns: 1 });
    for await (const step of steps) {
      const { count } = step.rows;
      const tally = await reader.workOn(step, (_, stream) => reader.tally(step, stream, all));
      sample.add(tally, count);
    }
  } catch (error) {
    // The pass that follows meets it again, unless a value that does not fit comes before it.
    if (!(error instanceof CsvError)) throw error;
  }

  const mayHaveLists =
    !settings.decimal && sections.some(({ dialect }) => dialect.delimiter === ",");
  columns.kinds.forEach((kinds, column) => {
    const count = (kind: number): number => (kinds & kind ? sample.count(column, kind) : 0);
    const hasNoTypes = (kinds & ~(UNTYPED | KIND.NULL_WORD)) === 0;
    const isMostlyText = 2 * (count(KIND.TEXT) + count(KIND.CODE)) > FIRST_ROWS;
    if (isMostlyText || (hasNoTypes && sample.rows < FIRST_ROWS)) columns.isPlainText[column] = 1;
    if (!mayHaveLists || !(kinds & KIND.NUMBER)) return;
    const commas = count(KIND.NEEDS_COMMA);
    if (commas === 0 || commas < RARE_SHARE * count(KIND.NUMBER))
      columns.learn(column, RARELY_HAS_COMMA);
  });
  columns.endFirstRows((column) => {
    const mark = sample
      .inOrder(column, BOTH_MARKS | DOUBTFUL_MARKS)
      .find((kind) => marksNeeded(kind, settings));
    return (mark ?? 0) | (sample.inOrder(column, BOTH_ORDERS)[0] ?? 0);
  });
}
