// Reads a column as the type that the options give it.
import { boolReading, styleNeededBy, styleShown } from "./inferred.js";
import {
  float32Of,
  float64Of,
  type Mark,
  type NumberStyle,
  numberStyles,
  scaledOf,
} from "./numbers.js";
import type { Cell, Reading, ReferenceOptions } from "./options.js";
import {
  bareClockOf,
  countOf,
  DAY_SECONDS,
  dateOrders,
  durationOf,
  inAnyOrder,
  type Time,
  type TimeParser,
  type Unit,
} from "./times.js";

export function givenTypeOf(name: string, { types }: ReferenceOptions): string | undefined {
  const type = typeof types === "object" ? new Map(Object.entries(types)).get(name) : types;
  return type?.replace("decimal(", "decimal128(");
}

function isNumberType(type: string): boolean {
  return /^(u?int|float|decimal)/.test(type);
}

/** The first value that allows only one style sets it for the column. */
function styleSetBy(
  firstTexts: readonly string[],
  options: ReferenceOptions,
): NumberStyle | undefined {
  const styles = numberStyles(options);
  if (styles.length === 1) return styles[0];
  return firstTexts.map((text) => styleNeededBy(text, styles)).find(Boolean);
}

function plainInOpenStyle(
  isInteger: boolean,
  shown: ReadonlySet<Mark>,
  options: ReferenceOptions,
): NumberStyle["plainOf"] {
  const styles = numberStyles(options);
  const styleOf = (text: string): NumberStyle | undefined => {
    const needed = styleNeededBy(text, styles);
    if (needed) return needed === (styleShown(styles, shown) ?? styles[0]) ? needed : undefined;
    if (!/[.,]/.test(text)) return styles[0];
    const isOpen = text.includes(",") && !isInteger && !shown.has(",");
    return isOpen ? undefined : styleShown(styles, shown);
  };
  return (text) => styleOf(text)?.plainOf(text);
}

function numberConverter(type: string): (plain: string) => Cell | undefined {
  if (type === "float32") return float32Of;
  if (type === "float64") return float64Of;
  const [bits = 0, precision = 20, scale = 0] = type.match(/-?\d+/g)?.map(Number) ?? [];
  if (type.startsWith("decimal")) return (plain) => scaledOf(plain, precision, scale);
  const wrap = type.startsWith("u") ? BigInt.asUintN : BigInt.asIntN;
  return (plain) => {
    const value = scaledOf(plain, precision, scale);
    if (value === undefined || wrap(bits, value) !== value) return undefined;
    return bits === 64 ? value : Number(value);
  };
}

/** The first value that allows only one order sets it for the column. */
function dateParser(firstTexts: readonly string[], options: ReferenceOptions): TimeParser {
  const orders = dateOrders(options);
  const fitting = firstTexts.map((text) => orders.filter((parse) => parse(text)));
  return inAnyOrder(fitting.find(({ length }) => length === 1) ?? orders);
}

function timeConverter(type: string): (time: Time) => Cell | undefined {
  if (type === "date32") {
    return (time) => {
      const isMidnight = countOf(time, "s") !== undefined && time.seconds % DAY_SECONDS === 0;
      return isMidnight && !time.hasZone ? time.seconds / DAY_SECONDS : undefined;
    };
  }
  const [, unit, zone] = /\[(\w+)(?:,(.+))?\]/.exec(type) ?? [];
  return (time) =>
    zone === "UTC" || time.hasZone === (zone !== undefined)
      ? countOf(time, unit as Unit)
      : undefined;
}

function chained<Step>(
  type: string,
  first: (text: string) => Step | undefined,
  second: (step: Step) => Cell | undefined,
): Reading {
  const parse = (text: string): Cell | undefined => {
    const step = first(text);
    return step === undefined ? undefined : second(step);
  };
  return { type, parse };
}

/** For any type but utf8 and binary. `firstTexts` are the values of the first rows, without nulls. */
export function givenReading(
  type: string,
  firstTexts: readonly string[],
  shown: ReadonlySet<Mark>,
  options: ReferenceOptions,
): Reading {
  if (type === "bool") return boolReading(options);
  if (isNumberType(type)) {
    const plainOf =
      styleSetBy(firstTexts, options)?.plainOf ??
      plainInOpenStyle(type.includes("int"), shown, options);
    return chained(type, plainOf, numberConverter(type));
  }
  const parseTime = type.startsWith("duration")
    ? (text: string) => durationOf(text) ?? bareClockOf(text)
    : dateParser(firstTexts, options);
  return chained(type, parseTime, timeConverter(type));
}
