// How the kernels are told to read a column, and which values it must then refuse.
import { type DataType, TIME_UNITS, typeInfo } from "../table/data-type.js";
import { KIND, KIND_NAMES, READING_BITS, TARGET } from "./contract.js";
import { DOUBTFUL_MARKS, decide, marksNeeded, type Shown, type Verdict } from "./inference.js";
import { overlapsOf, type SpellingOptions } from "./spellings.js";

export interface ColumnPlan extends Verdict {
  /** The kernels' Reading. Two plans with the same one make the same buffers. */
  readonly reading: number;
  readonly isText: boolean;
  readonly isSpare: boolean;
  /** The bytes of a value or of an offset, or 0 for a bit. */
  readonly size: number;
  /** A value that shows one of these kinds is an error. */
  readonly refused: number;
}

/** A verdict on more rows than are read. */
export interface Settled extends Verdict {
  readonly isGiven?: boolean;
}

const TARGET_OF_FAMILY: Readonly<Record<string, number>> = {
  utf8: TARGET.TEXT,
  binary: TARGET.TEXT,
  bool: TARGET.BOOL,
  float32: TARGET.FLOAT32,
  float64: TARGET.FLOAT64,
  date32: TARGET.DATE,
  timestamp: TARGET.TIMESTAMP,
  duration: TARGET.DURATION,
};

function pack(fields: Record<keyof typeof READING_BITS, number | boolean | undefined>): number {
  let [word, shift] = [0, 0];
  for (const [name, bits] of Object.entries(READING_BITS)) {
    word |= (Number(fields[name as keyof typeof fields] ?? 0) & (2 ** bits - 1)) << shift;
    shift += bits;
  }
  return word;
}

/** Makes the plans of one read. They are remembered, since a wide file asks for each many times. */
export class Planner {
  readonly #overlaps: ReturnType<typeof overlapsOf>;
  readonly #known = new Map<number | string, ColumnPlan>();
  /** For a column that is not wanted unless it has a value. It costs a bit a row. */
  readonly spare: ColumnPlan;
  /** For looking at values of any kind. */
  readonly neutral: ColumnPlan;

  constructor(private readonly options: SpellingOptions) {
    this.#overlaps = overlapsOf(options);
    this.spare = { ...this.#planOf({ type: "bool", reason: "" }, TARGET.WHOLE, 0), isSpare: true };
    this.neutral = this.#planOf({ type: "float64", reason: "" }, TARGET.WHOLE, 0);
  }

  inferred(kinds: number, shown: Shown): ColumnPlan {
    // Only such a column depends on the others.
    const key = kinds & KIND.POINT_OR_GROUP ? `${kinds} ${shown}` : kinds;
    return this.#remembered(key, () =>
      this.#planOf(decide(kinds, shown, this.options), TARGET.WHOLE, 0),
    );
  }

  /** An inferred plan that can no longer change, and so refuses whatever would change it. */
  fixed(kinds: number, shown: Shown): ColumnPlan {
    return this.#remembered(`fixed ${kinds} ${shown}`, () => {
      const plan = this.inferred(kinds, shown);
      let refused: number = KIND.UNFIT;
      for (const kind of KIND_NAMES.map((name) => KIND[name])) {
        const { type, reading } = this.inferred(kinds | kind, shown);
        if (type !== plan.type || reading !== plan.reading) refused |= kind;
      }
      return { ...plan, refused: plan.isText ? 0 : refused };
    });
  }

  /** `kinds` and `shown` are what the first rows settle. */
  given(type: DataType, kinds: number, shown: Shown): ColumnPlan {
    return this.#remembered(`${type} ${kinds} ${shown}`, () => {
      const { family, kind } = typeInfo(type);
      const isDated = family === "date32" || family === "timestamp";
      const isNumber = kind !== "text" && kind !== "bool" && !isDated && family !== "duration";
      const { refused = 0, ...spelling } = isDated
        ? givenDates(type, kinds)
        : isNumber
          ? givenNumbers(family.includes("int"), this.#markOf(kinds), shown)
          : {};
      const verdict = { type, reason: "given", ...spelling };
      return this.#planOf(verdict, TARGET.SCALED, kind === "text" ? 0 : refused | KIND.UNFIT);
    });
  }

  settled({ type, reason, isGiven, hasDecimalComma, isMonthFirst }: Settled): ColumnPlan {
    const mark = hasDecimalComma ? KIND.NEEDS_COMMA : KIND.NEEDS_POINT;
    // Inferred integers have neither a point nor an exponent, and so are read faster.
    const whole = this.fixed(KIND.NUMBER | mark, 0);
    if (type === whole.type && !isGiven && !whole.isText) return { ...whole, reason };
    const order = isMonthFirst ? KIND.MONTH_FIRST : KIND.DAY_FIRST;
    return { ...this.given(type, mark | order, 0), reason };
  }

  #markOf(kinds: number): Shown {
    return marksNeeded(this.options.decimal ? 0 : kinds, this.options);
  }

  #remembered(key: number | string, make: () => ColumnPlan): ColumnPlan {
    const known = this.#known.get(key);
    if (known) return known;
    const plan = make();
    this.#known.set(key, plan);
    return plan;
  }

  #planOf(verdict: Verdict, integerTarget: number, refused: number): ColumnPlan {
    const { family, kind, size, unit, precision, scale } = typeInfo(verdict.type);
    const target = TARGET_OF_FAMILY[family] ?? integerTarget;
    const isText = target === TARGET.TEXT;
    const isDated = target === TARGET.DATE || target === TARGET.TIMESTAMP;
    const reading = pack({
      target,
      size,
      isSigned: target === TARGET.SCALED && kind === "int",
      precision,
      hasDecimalComma: verdict.hasDecimalComma,
      isMonthFirst: verdict.isMonthFirst,
      isCustom: this.#overlaps[isText ? "text" : isDated ? "dates" : "others"],
      scale: unit ? 3 * TIME_UNITS.indexOf(unit) : scale,
    });
    const { type, reason, hasDecimalComma, isMonthFirst, option, culprits } = verdict;
    // One shape for all plans keeps the loops over a wide file's columns fast.
    return {
      type,
      reason,
      hasDecimalComma,
      isMonthFirst,
      option,
      culprits,
      reading,
      isText,
      isSpare: false,
      size: isText ? 4 : kind === "bool" ? 0 : size,
      refused,
    };
  }
}

type Spelling = Partial<Pick<ColumnPlan, "hasDecimalComma" | "isMonthFirst" | "refused">>;

function givenNumbers(isInteger: boolean, needed: Shown, shown: Shown): Spelling {
  if ((needed || shown) === KIND.NEEDS_COMMA) return { hasDecimalComma: true };
  if (needed) return {};
  if (shown & KIND.NEEDS_COMMA) return { refused: DOUBTFUL_MARKS };
  return { refused: isInteger ? 0 : KIND.COMMA_OR_GROUP };
}

function givenDates(type: DataType, kinds: number): Spelling {
  const { zone } = typeInfo(type);
  const isDayFirst = (kinds & KIND.DAY_FIRST) !== 0;
  const isMonthFirst = (kinds & KIND.MONTH_FIRST) !== 0;
  const wrongZone = zone === undefined ? KIND.ZONED : zone === "UTC" ? 0 : KIND.UNZONED;
  const otherOrder = isMonthFirst ? KIND.DAY_FIRST : KIND.MONTH_FIRST;
  const wrongOrder = isDayFirst || isMonthFirst ? otherOrder : KIND.EITHER_ORDER;
  return { isMonthFirst, refused: KIND.SHORT_YEAR | wrongZone | wrongOrder };
}
