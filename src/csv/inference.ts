// A column's type, from the kinds of all its values. It depends on their union alone, and so not on
// their order or on how the file was cut into chunks.
import type { DataType, TimeUnit } from "../table/data-type.js";
import { KIND, KIND_NAMES } from "./contract.js";
import type { DecimalMark, SpellingOptions } from "./spellings.js";

export interface Verdict {
  readonly type: DataType;
  /** Why, in words for users. */
  readonly reason: string;
  readonly hasDecimalComma?: boolean;
  readonly isMonthFirst?: boolean;
  /** If the verdict deserves a note, the option that would settle it. */
  readonly option?: string;
  /** The kinds that together forced text. */
  readonly culprits?: number;
}

/** The decimal marks that the file's columns need, as NEEDS_POINT and NEEDS_COMMA. */
export type Shown = number;

/** The host's own kind: commas delimit the file, and few of the first numbers have one. */
export const RARELY_HAS_COMMA = 1 << KIND_NAMES.length;

export const BOTH_MARKS = KIND.NEEDS_POINT | KIND.NEEDS_COMMA;
export const DOUBTFUL_MARKS = KIND.POINT_OR_GROUP | KIND.COMMA_OR_GROUP;
export const BOTH_ORDERS = KIND.DAY_FIRST | KIND.MONTH_FIRST;
const PLAIN_CLASSES = KIND.TEXT | KIND.CODE | KIND.BOOL | KIND.NUMBER | KIND.DATE | KIND.DURATION;
const DOUBLE_CLASSES = KIND.BOOL_OR_NUMBER | KIND.DATE_OR_NUMBER;

const NOT_TYPED: Verdict = { type: "utf8", reason: "no other type holds every value exactly" };

function text(reason: string, culprits: number, option = "types"): Verdict {
  return { type: "utf8", reason, culprits, option };
}

/** Values that are numbers and something else count as numbers only beside other numbers. */
function classesOf(kinds: number): number {
  const classes = kinds & PLAIN_CLASSES;
  const doubles = kinds & DOUBLE_CLASSES;
  if (doubles === 0 || classes & KIND.NUMBER) return classes;
  if (doubles === DOUBLE_CLASSES) return classes | KIND.NUMBER;
  return classes | (doubles === KIND.BOOL_OR_NUMBER ? KIND.BOOL : KIND.DATE);
}

export function decide(kinds: number, shown: Shown, options: SpellingOptions): Verdict {
  switch (classesOf(kinds)) {
    case 0:
      return { type: "utf8", reason: "no values" };
    case KIND.BOOL:
      return { type: "bool", reason: "true and false" };
    case KIND.NUMBER:
      return decideNumbers(kinds, shown, options);
    case KIND.DATE:
      return decideDates(kinds);
    case KIND.DURATION:
      return kinds & KIND.TIME ? withUnit(kinds, "durations", "duration", "") : NOT_TYPED;
    default:
      return NOT_TYPED;
  }
}

/** The marks that a column's own values, and the options, call for. */
export function marksNeeded(kinds: number, { decimal, thousands }: SpellingOptions): Shown {
  const needs = (mark: DecimalMark, sure: number, doubtful: number): number => {
    const mayGroup = thousands === undefined || thousands === mark;
    return decimal === mark || kinds & (mayGroup ? sure : sure | doubtful) ? sure : 0;
  };
  return (
    needs(".", KIND.NEEDS_POINT, KIND.POINT_OR_GROUP) |
    needs(",", KIND.NEEDS_COMMA, KIND.COMMA_OR_GROUP)
  );
}

/** What a column tells the others about the file's decimal mark. */
export function marksShown(kinds: number): Shown {
  const marks = mayBeLists(kinds) ? 0 : kinds & BOTH_MARKS;
  return marks === 0 || marks === BOTH_MARKS || classesOf(kinds) !== KIND.NUMBER ? 0 : marks;
}

/** As in a column of 2, 0 and 3, with a few rows of "2,2". */
function mayBeLists(kinds: number): boolean {
  const signs = RARELY_HAS_COMMA | KIND.NEEDS_COMMA | KIND.FRACTION;
  return (kinds & signs) === signs;
}

function decideNumbers(kinds: number, shown: Shown, options: SpellingOptions): Verdict {
  const has = (bits: number): boolean => (kinds & bits) !== 0;
  const needed = marksNeeded(kinds, options);
  if (needed === BOTH_MARKS) {
    return text("it mixes decimal points and decimal commas", BOTH_MARKS, "decimal");
  }
  if (mayBeLists(kinds)) {
    return text("its few commas may be decimal or part a list", KIND.NEEDS_COMMA, "decimal");
  }
  if (has(KIND.ADDRESS) && needed !== KIND.NEEDS_COMMA) return NOT_TYPED;
  const isDoubtful = needed === 0 && has(KIND.POINT_OR_GROUP);
  const doubts =
    KIND.COMMA_OR_GROUP | (isDoubtful && shown === BOTH_MARKS ? KIND.POINT_OR_GROUP : 0);
  if (needed === 0 && has(doubts)) {
    return text("its marks may be decimal or of thousands", doubts, "decimal");
  }

  const followsOthers = isDoubtful && shown === KIND.NEEDS_COMMA;
  const hasDecimalComma = needed === KIND.NEEDS_COMMA || followsOthers;
  const typed = (type: DataType, reason: string): Verdict =>
    followsOthers
      ? {
          type,
          reason: "its points mark thousands, since other columns have decimal commas",
          hasDecimalComma,
          option: "decimal",
        }
      : { type, reason, hasDecimalComma };
  if (has(KIND.FRACTION | (hasDecimalComma ? KIND.COMMA_OR_GROUP : KIND.POINT_OR_GROUP))) {
    if (has(KIND.NOT_A_DOUBLE))
      return text("float64 would round a whole number", KIND.NOT_A_DOUBLE);
    const mark = hasDecimalComma ? "decimal comma" : "point";
    return typed("float64", `numbers, some with a ${mark} or an exponent`);
  }
  if (has(KIND.BEYOND_64_BITS)) return text("a number is beyond 64 bits", KIND.BEYOND_64_BITS);
  if (!has(KIND.ABOVE_INT64)) return typed("int64", "whole numbers");
  return has(KIND.NEGATIVE)
    ? text("it has negative numbers and some above int64", KIND.NEGATIVE | KIND.ABOVE_INT64)
    : typed("uint64", "whole numbers, some above int64's range");
}

function decideDates(kinds: number): Verdict {
  const orders = kinds & BOTH_ORDERS;
  if (kinds & KIND.SHORT_YEAR) {
    return text("its years have two digits", KIND.SHORT_YEAR, "dateFormat");
  }
  if (orders === BOTH_ORDERS) {
    return text("some dates have the day first and some the month", BOTH_ORDERS, "dateFormat");
  }
  if (orders === 0 && kinds & KIND.EITHER_ORDER) {
    return text("its dates may have the day or the month first", KIND.EITHER_ORDER, "dateFormat");
  }
  if (kinds & KIND.ZONED && kinds & KIND.UNZONED) {
    return text("some times have a zone and some have none", KIND.ZONED | KIND.UNZONED);
  }
  const isMonthFirst = orders === KIND.MONTH_FIRST;
  const order = orders === 0 ? "" : `, ${isMonthFirst ? "month" : "day"} first`;
  if (!(kinds & KIND.TIME)) return { type: "date32", reason: `dates${order}`, isMonthFirst };
  const zone = kinds & KIND.ZONED ? ",UTC" : "";
  const reason = `dates and times${zone && " with zones"}${order}`;
  return { isMonthFirst, ...withUnit(kinds, reason, "timestamp", zone) };
}

function withUnit(kinds: number, reason: string, family: string, zone: string): Verdict {
  const tooFar = KIND.NANOS | KIND.OUTSIDE_NANOS;
  if ((kinds & tooFar) === tooFar) return text("no unit of time holds every value", tooFar);
  const unit: TimeUnit =
    kinds & KIND.NANOS ? "ns" : kinds & KIND.MICROS ? "us" : kinds & KIND.MILLIS ? "ms" : "s";
  return { type: `${family}[${unit}${zone}]` as DataType, reason };
}
