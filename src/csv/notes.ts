// Gathers what a reader should be told about the rows, and puts it in words.
import { counted, excerpt, printable } from "../base/text.js";
import { NONE } from "../device/kernels/record.js";
import type { Stream } from "../device/stream.js";
import type { Columns } from "./columns.js";
import type { ReadContext } from "./context.js";
import { CLASS_COUNT, KIND } from "./contract.js";
import { located } from "./faults.js";
import { type Cell, locate, locateOne, type Sighting } from "./locate.js";
import type { ColumnPlan } from "./readings.js";
import type { Rows } from "./rows.js";
import { bitsOf, type Tally } from "./tally.js";
import type { Section, Step } from "./walk.js";

interface Example extends Sighting {
  readonly section: Section;
}

interface Finding {
  readonly cause: string;
  readonly example?: Example;
}

/** By the position of a kind's bit. */
interface Evidence {
  readonly counts: number[];
  readonly firsts: (Example | undefined)[];
  /** The kinds in earlier rows, which are not counted, since they gave the column a type. */
  earlierKinds?: number;
}

const TYPED_CLASSES = [
  { kinds: KIND.NUMBER | KIND.BOOL_OR_NUMBER | KIND.DATE_OR_NUMBER, noun: "numeric" },
  { kinds: KIND.DATE | KIND.DATE_OR_NUMBER, noun: "in the form of a date" },
  { kinds: KIND.BOOL | KIND.BOOL_OR_NUMBER, noun: "true or false" },
  { kinds: KIND.DURATION, noun: "in the form of a duration" },
];
const ALL_CLASSES = 2 ** CLASS_COUNT - 1;
const ROWS_WITH_UNITS = 12;
const AMOUNT = "[-−]?\\d[\\d.,' \\u00a0\\u202f]*";
const DECORATED_NUMBER = new RegExp(
  `^(?:[-−]?\\p{Sc} ?${AMOUNT}|[A-Z]{3} ${AMOUNT}|${AMOUNT}(?:[%‰°℃\\p{Sc}-]|\\s[^\\s\\d]{1,5}\\d?|[a-zµ°][a-zA-Z/²³]{0,3})|\\(${AMOUNT}\\)|−${AMOUNT}|\\d{1,3}(?: \\d{3})+(?:[.,]\\d+)?|[０-９．]+)$`,
  "u",
);

const order = (a: Pick<Example, "section" | "line">, b: Example): number =>
  a.section.index - b.section.index || a.line - b.line;

export class Notes {
  skippedRows = 0;
  #firstSkipped: Example | undefined;
  readonly #onTotals = new Map<Section, string>();
  readonly #evidence = new Map<number, Evidence>();

  constructor(
    private readonly sections: readonly Section[],
    private readonly columns: Columns,
  ) {}

  addBadRows(section: Section, count: number, first: Sighting): void {
    this.skippedRows += count;
    this.#firstSkipped ??= { ...first, section };
  }

  /** A row of totals has the types of the others, so only its label gives it away. */
  async addLastRow(
    context: ReadContext,
    section: Section,
    stream: Stream,
    rows: Rows,
  ): Promise<void> {
    const cell = { row: rows.count - 1, column: 0 };
    const label = section.valueAt(0, 0)?.text;
    if (label === undefined || /^[-+]?[\d.,/: -]+$/.test(label)) return;
    const { text } = await locateOne(context, stream, rows, cell, false);
    if (!/^"?\s*(grand )?(totals?|sum)\b:?\s*"?$/i.test(text)) return;
    const found = await locateOne(context, stream, rows, cell);
    const note = at(
      { ...found, section },
      "the last row seems to hold totals, and is in the table",
    );
    this.#onTotals.set(section, note);
  }

  addEarlierKinds(column: number, kinds: number): void {
    this.#evidenceOn(column).earlierKinds ??= kinds;
  }

  /** Rows may come in any order, but each only once for a column. */
  async addTally(
    context: ReadContext,
    stream: Stream,
    { origin: { section, start }, rows }: Step,
    columns: readonly number[],
    tally: Tally,
  ): Promise<void> {
    const fieldOf = this.columns.fieldsIn(section);
    const sought: (Cell & { firsts: Evidence["firsts"]; bit: number })[] = [];
    columns.forEach((column, index) => {
      const { counts, firsts } = this.#evidenceOn(column);
      for (const bit of bitsOf(tally.kindsAt(index) & ~(KIND.UNFIT | KIND.NULL_WORD))) {
        if (bit < CLASS_COUNT) counts[bit] = (counts[bit] ?? 0) + tally.countAt(index, bit);
        const known = firsts[bit];
        if (known && order({ section, line: start.line }, known) > 0) continue;
        sought.push({ row: tally.firstRowAt(index, bit), column: fieldOf(column), firsts, bit });
      }
    });
    if (sought.length === 0) return;
    const sightings = await locate(context, stream, rows, sought);
    for (const cell of sought) {
      const found = { ...(sightings.get(cell) as Sighting), section };
      const known = cell.firsts[cell.bit];
      if (!known || order(found, known) < 0) cell.firsts[cell.bit] = found;
    }
  }

  /** Of the notes on whole files, it gives only those on `sections`. */
  list(sections = this.sections): string[] {
    const { columns } = this;
    const notes = sections.flatMap((section) => [...section.notes, ...this.#onMissing(section)]);
    for (const note of sections.flatMap((section) => this.#onTotals.get(section) ?? []))
      notes.push(note);
    if (this.#firstSkipped) {
      const rows = counted(this.skippedRows, "row");
      notes.push(
        at(this.#firstSkipped, `skipped ${rows} with too few or too many fields, the first being`),
      );
    }
    const { plans } = columns;
    for (const column of columns.kept) {
      const plan = plans[column] as ColumnPlan;
      if (!(plan.isText || plan.option) || columns.isGiven(column)) continue;
      const finding = plan.option
        ? this.#onVerdict(column, plan)
        : (this.#onOddValues(column) ?? this.#onUnits(column));
      if (!finding) continue;
      const name = excerpt(columns.names[column] as string);
      const note = `column "${name}" is ${plan.isText ? "text" : plan.type}: ${finding.cause}`;
      const { file } = columns.firstSectionWith(column);
      notes.push(finding.example ? at(finding.example, note) : `${printable(file)}: ${note}`);
    }
    return notes;
  }

  #evidenceOn(column: number): Evidence {
    return this.#evidence.getOrInsertComputed(column, () => ({ counts: [], firsts: [] }));
  }

  #onMissing(section: Section): string[] {
    const { columns, sections } = this;
    if (sections.length === 1) return [];
    const fieldOf = columns.fieldsIn(section);
    const missing = columns.kept.filter((at) => fieldOf(at) === NONE && !columns.isSpare(at));
    const names = excerpt(missing.map((column) => columns.names[column]).join(", "), 200);
    const note = `${printable(section.file)}: it lacks ${counted(missing.length, "column")}, which its rows have as null: ${names}`;
    return missing.length > 0 ? [note] : [];
  }

  #examples(column: number, kinds: number): Example[] {
    const firsts = this.#evidence.get(column)?.firsts ?? [];
    return bitsOf(kinds)
      .flatMap((bit) => firsts[bit] ?? [])
      .sort(order);
  }

  #onVerdict(column: number, { reason, option, culprits }: ColumnPlan): Finding {
    // The last of the culprits to appear is the one that made the conflict.
    const example = this.#examples(column, culprits ?? 0).at(-1);
    return { cause: `${reason}; the ${option} option settles it`, example };
  }

  #onOddValues(column: number): Finding | undefined {
    const { counts, earlierKinds = 0 } = this.#evidence.get(column) ?? {};
    if (!counts) return undefined;
    const countOf = (kinds: number): number =>
      bitsOf(kinds).reduce((sum, bit) => sum + (counts[bit] ?? 0), 0);
    const earlier = TYPED_CLASSES.find(({ kinds }) => kinds & earlierKinds);
    const usual =
      earlier ?? TYPED_CLASSES.reduce((a, b) => (countOf(b.kinds) > countOf(a.kinds) ? b : a));
    const odd = countOf(ALL_CLASSES & ~usual.kinds);
    const [first] = this.#examples(column, ALL_CLASSES & ~usual.kinds);
    if (!first || (!earlier && odd > countOf(usual.kinds))) return undefined;
    const values = `${counted(odd, "value")} ${odd === 1 ? "is" : "are"} not ${usual.noun}`;
    return { cause: odd === 1 ? values : `${values}, the first being`, example: first };
  }

  #onUnits(column: number): Finding | undefined {
    const section = this.columns.firstSectionWith(column);
    const field = this.columns.fieldsIn(section)(column);
    const values: { text: string; line: number }[] = [];
    for (let row = 0; row < ROWS_WITH_UNITS; row++) {
      const value = section.valueAt(row, field);
      if (!value) break;
      if (!value.text) continue;
      // Most text ends the search at once.
      if (values.push(value) === 1 && !/\p{Nd}/u.test(value.text)) return undefined;
    }
    const decorated = values.filter(({ text }) => DECORATED_NUMBER.test(text));
    const [first] = decorated;
    if (!first || 2 * decorated.length < values.length) return undefined;
    const example = { section, line: first.line, text: excerpt(first.text) };
    return { cause: "its numbers have units or other marks", example };
  }
}

function at({ section, line, text }: Example, note: string): string {
  return located(section.file, line, `${note}: ${text}`);
}
