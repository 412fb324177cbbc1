// The columns of a read, and what is known about each so far.
import { NONE } from "../device/kernels/record.js";
import type { DataType } from "../table/data-type.js";
import type { Schema } from "../table/types.js";
import { KIND } from "./contract.js";
import { marksShown, type Shown } from "./inference.js";
import type { Settings } from "./options.js";
import { positionFinder, positionsOf } from "./positions.js";
import { type ColumnPlan, Planner, type Settled } from "./readings.js";
import type { Section } from "./walk.js";

/** A column is known by its position among those of all the files. */
export class Columns {
  readonly names: readonly string[];
  /** In the table's order. */
  readonly kept: readonly number[];
  readonly planner: Planner;
  /** The kinds of value that each has shown. */
  readonly kinds: Int32Array;
  /** Set for text that is not worth a note, and so is not looked at. */
  readonly isPlainText: Uint8Array;
  readonly #given: (DataType | undefined)[];
  /** For each file, the column of each of its fields, unless they are the same. */
  readonly #columnsOfSections: (readonly number[] | undefined)[];
  readonly #fieldsOfSections: ReadonlyMap<number, number>[] = [];
  readonly #firstSections: (Section | undefined)[] = [];
  #first = { kinds: new Int32Array(), shown: 0 };
  #plans: readonly ColumnPlan[] | undefined;
  #watched: { plans: readonly ColumnPlan[]; columns: readonly number[] } | undefined;
  #kindsWhenFixed: Int32Array | undefined;

  constructor(
    private readonly sections: readonly Section[],
    private readonly settings: Settings,
    /** The table's columns, if a plan has settled them. */
    private readonly settled?: ReadonlyMap<string, Settled>,
  ) {
    const { columns, typeOfAll, typesByName } = settings;
    const firstNames = (sections[0] as Section).format.names;
    const isMatched = sections.length > 1 || settled !== undefined;
    const lists = [[...(settled?.keys() ?? [])], ...sections.map(({ format }) => format.names)];
    this.names = isMatched ? [...new Set(lists.flat())] : firstNames;
    const positionOf = positionFinder(this.names);
    this.#columnsOfSections = sections.map(({ format }) =>
      isMatched ? format.names.map(positionOf) : undefined,
    );
    this.kept = columns
      ? positionsOf(columns, positionOf)
      : this.names.slice(0, settled?.size).map((_, column) => column);
    this.#given = this.names.map((name) => settled?.get(name)?.type ?? typeOfAll);
    for (const [name, type] of typesByName) this.#given[positionOf(name)] = type;
    this.planner = new Planner(settings);
    this.kinds = new Int32Array(this.names.length);
    this.isPlainText = new Uint8Array(this.names.length);
  }

  /** Each column's field in a file, or NONE. */
  fieldsIn(section: Section): (column: number) => number {
    const columns = this.#columnsOfSections[section.index];
    if (!columns) return (column) => column;
    const fields =
      this.#fieldsOfSections[section.index] ??
      new Map(columns.map((column, field) => [column, field]));
    this.#fieldsOfSections[section.index] = fields;
    return (column) => fields.get(column) ?? NONE;
  }

  firstSectionWith(column: number): Section {
    this.#firstSections[column] ??= this.sections.find(
      (section) => this.fieldsIn(section)(column) !== NONE,
    );
    return this.#firstSections[column] as Section;
  }

  isGiven(column: number): boolean {
    return this.#given[column] !== undefined;
  }

  /** Whether a later value can change the table's schema. */
  get isOpen(): boolean {
    return this.kept.some((column) => !this.isGiven(column) || this.isSpare(column));
  }

  /** The kept columns, without the spare ones. */
  get inTable(): readonly number[] {
    return this.kept.filter((column) => !this.isSpare(column));
  }

  get schema(): Schema {
    const { names, plans } = this;
    return this.inTable.map((column) => ({
      name: names[column] as string,
      type: (plans[column] as ColumnPlan).type,
    }));
  }

  /** Whether the column is left out of the table, for lack of a name and of values. */
  isSpare(column: number): boolean {
    return this.plans[column]?.isSpare === true;
  }

  /** The kept columns whose values are looked at, although they are text. */
  get watched(): readonly number[] {
    const { plans } = this;
    if (this.#watched?.plans !== plans) {
      const isWatched = (column: number): boolean =>
        (plans[column] as ColumnPlan).isText && !this.isPlainText[column] && !this.isGiven(column);
      this.#watched = { plans, columns: this.kept.filter(isWatched) };
    }
    return this.#watched.columns;
  }

  /** By column. It is a new array whenever a plan may have changed. */
  get plans(): readonly ColumnPlan[] {
    this.#plans ??= this.#plan();
    return this.#plans;
  }

  learn(column: number, kinds: number): void {
    const known = this.kinds[column] as number;
    if ((kinds & ~KIND.UNFIT & ~known) === 0) return;
    this.kinds[column] = known | (kinds & ~KIND.UNFIT);
    if (!this.#kindsWhenFixed) this.#plans = undefined;
  }

  /** `spellingOf` gives the first kinds in a column that settle its decimal mark and its dates. */
  endFirstRows(spellingOf: (column: number) => number): void {
    const kinds = this.kinds.map((_, column) => (this.isGiven(column) ? spellingOf(column) : 0));
    this.#first = { kinds, shown: this.shown };
    this.#plans = undefined;
  }

  /** From now on, a value that would change a plan is an error. */
  fix(): void {
    this.#kindsWhenFixed = this.kinds.slice();
    this.#plans = this.#plan();
  }

  kindsWhenFixed(column: number): number {
    return this.#kindsWhenFixed?.[column] ?? 0;
  }

  get shown(): Shown {
    return this.kinds.reduce((shown, kinds) => shown | marksShown(kinds), 0);
  }

  #plan(): ColumnPlan[] {
    const { planner, shown, kinds } = this;
    if (this.settled) return Array.from(this.settled.values(), (known) => planner.settled(known));
    const first = this.#first;
    const plans = this.#given.map((type, column) => {
      if (type) return planner.given(type, first.kinds[column] ?? 0, first.shown);
      return planner[this.#kindsWhenFixed ? "fixed" : "inferred"](kinds[column] as number, shown);
    });
    if (this.settings.columns) return plans;
    const spare = this.#kindsWhenFixed ? { ...planner.spare, refused: ~0 } : planner.spare;
    for (const { index, format, firstUnnamed } of this.sections) {
      for (let field = format.width - 1; field >= firstUnnamed; field--) {
        const column = this.#columnsOfSections[index]?.[field] ?? field;
        if (kinds[column] !== 0 || this.settings.typesByName.has(this.names[column] as string))
          break;
        plans[column] = spare;
      }
    }
    return plans;
  }
}
