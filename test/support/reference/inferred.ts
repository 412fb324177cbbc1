// Chooses the type of a column by trying each reading on all of its values.
import {
  float64Of,
  isCode,
  isLikeAddress,
  isWhole,
  type Mark,
  type NumberStyle,
  numberStyles,
} from "./numbers.js";
import type { Cell, Reading, ReferenceOptions } from "./options.js";
import { encode } from "./text.js";
import {
  countOf,
  DAY_SECONDS,
  dateOrders,
  durationOf,
  inAnyOrder,
  type TimeParser,
  UNIT_DIGITS,
  type Unit,
} from "./times.js";

type Texts = readonly string[];

function takesAll(parse: (text: string) => unknown, texts: Texts): boolean {
  return texts.every((text) => parse(text) !== undefined);
}

function firstFitting(readings: readonly Reading[], texts: Texts): Reading | undefined {
  return readings.find(({ parse }) => takesAll(parse, texts));
}

export function boolReading({ trueValues = [], falseValues = [] }: ReferenceOptions): Reading {
  const [trues, falses] = [trueValues.map(encode), falseValues.map(encode)];
  const parse = (text: string): boolean | undefined => {
    if (trues.includes(text) || /^true$/i.test(text)) return true;
    return falses.includes(text) || /^false$/i.test(text) ? false : undefined;
  };
  return { type: "bool", parse };
}

/** From the coarsest unit to the finest. Even zeros after the point ask for a finer one, up to us. */
function unitReadings(
  parseTime: TimeParser,
  hasZone: boolean,
  typeOf: (unit: Unit) => string,
): Reading[] {
  return (["s", "ms", "us", "ns"] as const).map((unit) => ({
    type: typeOf(unit),
    parse(text) {
      const time = parseTime(text);
      if (!time || time.hasZone !== hasZone) return undefined;
      return Math.min(time.fraction.length, 6) <= UNIT_DIGITS[unit]
        ? countOf(time, unit)
        : undefined;
    },
  }));
}

function dateReading(texts: Texts, options: ReferenceOptions): Reading | undefined {
  const orders = dateOrders(options).filter((order) => takesAll(order, texts));
  const parseTime = inAnyOrder(orders);
  const parseDay = (text: string): number | undefined => {
    const time = parseTime(text);
    return time && !time.hasClock ? time.seconds / DAY_SECONDS : undefined;
  };
  const readings = [
    { type: "date32", parse: parseDay },
    ...unitReadings(parseTime, false, (unit) => `timestamp[${unit}]`),
    ...unitReadings(parseTime, true, (unit) => `timestamp[${unit},UTC]`),
  ];
  return firstFitting(readings, texts);
}

function durationReading(texts: Texts): Reading | undefined {
  const readings = unitReadings(durationOf, false, (unit) => `duration[${unit}]`);
  const reading = firstFitting(readings, texts);
  return reading && texts.some((text) => durationOf(text)?.hasClock) ? reading : undefined;
}

function wholeWithin(least: bigint, most: bigint): (plain: string) => bigint | undefined {
  return (plain) => {
    const value = isWhole(plain) ? BigInt(plain) : undefined;
    return value !== undefined && value >= least && value <= most ? value : undefined;
  };
}

function unroundedFloatOf(plain: string): number | undefined {
  const value = float64Of(plain);
  return value !== undefined && isWhole(plain) && BigInt(value) !== BigInt(plain)
    ? undefined
    : value;
}

function readingIn({ plainOf }: NumberStyle, texts: Texts): Reading | undefined {
  const reading = (type: string, convert: (plain: string) => Cell | undefined): Reading => ({
    type,
    parse(text) {
      const plain = plainOf(text);
      return plain === undefined || isCode(plain) ? undefined : convert(plain);
    },
  });
  const readings = texts.every((text) => isWhole(plainOf(text) ?? ""))
    ? [
        reading("int64", wholeWithin(-(2n ** 63n), 2n ** 63n - 1n)),
        reading("uint64", wholeWithin(0n, 2n ** 64n - 1n)),
      ]
    : [reading("float64", unroundedFloatOf)];
  return firstFitting(readings, texts);
}

/** The one style that this value allows, when the options allow both. */
export function styleNeededBy(
  text: string,
  styles: readonly NumberStyle[],
): NumberStyle | undefined {
  const fitting = styles.filter(({ plainOf }) => plainOf(text) !== undefined);
  return fitting.length === 1 && !isLikeAddress(text) ? fitting[0] : undefined;
}

/** The style that the file's columns need: a point if none needs any, and undefined if they differ. */
export function styleShown(
  styles: readonly NumberStyle[],
  shown: ReadonlySet<Mark>,
): NumberStyle | undefined {
  if (!shown.has(",")) return styles[0];
  return shown.has(".") ? undefined : styles[1];
}

function columnStyle(
  texts: Texts,
  styles: readonly NumberStyle[],
  shown: ReadonlySet<Mark>,
): NumberStyle | undefined {
  if (styles.length === 1) return styles[0];
  if (!styles.some(({ plainOf }) => takesAll(plainOf, texts))) return undefined;
  const needed = texts.map((text) => styleNeededBy(text, styles)).find(Boolean);
  if (needed) return needed;
  if (texts.some((text) => text.includes(",") || isLikeAddress(text))) return undefined;
  return texts.some((text) => text.includes(".")) ? styleShown(styles, shown) : styles[0];
}

/** The decimal mark that these values need, if all are numbers. */
export function markNeededBy(
  texts: Texts,
  firstTexts: Texts,
  options: ReferenceOptions,
): Mark | undefined {
  const styles = numberStyles(options);
  const needed = texts.map((text) => styleNeededBy(text, styles)).find(Boolean);
  const isNumber = (text: string): boolean => {
    const plain = needed?.plainOf(text);
    return (
      plain !== undefined && !isCode(plain) && (isWhole(plain) || float64Of(plain) !== undefined)
    );
  };
  return texts.every(isNumber) && !mayBeLists(texts, firstTexts, options)
    ? needed?.mark
    : undefined;
}

/** A few values like "2,2" in a comma-separated file. */
function mayBeLists(texts: Texts, firstTexts: Texts, options: ReferenceOptions): boolean {
  const styles = numberStyles(options);
  if ((options.delimiter ?? ",") !== "," || styles.length === 1) return false;
  const needsComma = (text: string): boolean => styleNeededBy(text, styles)?.mark === ",";
  const isFraction = (text: string): boolean =>
    styles.every(({ plainOf }) => !isWhole(plainOf(text) ?? ""));
  const areFew = 10 * firstTexts.filter(needsComma).length < firstTexts.length;
  return areFew && texts.some(needsComma) && texts.some(isFraction);
}

/** Undefined for text. `texts` has no nulls. */
export function inferredReading(
  texts: Texts,
  shown: ReadonlySet<Mark>,
  options: ReferenceOptions,
  firstTexts = texts,
): Reading | undefined {
  if (texts.length === 0 || mayBeLists(texts, firstTexts, options)) return undefined;
  const style = columnStyle(texts, numberStyles(options), shown);
  return (
    firstFitting([boolReading(options)], texts) ??
    dateReading(texts, options) ??
    durationReading(texts) ??
    (style && readingIn(style, texts))
  );
}

/** Whether a column that these values leave as text could get a type from more of them. */
export function couldGetType(texts: Texts, options: ReferenceOptions): boolean {
  const numbers = numberStyles(options).map(({ plainOf }) => (text: string) => {
    const plain = plainOf(text);
    return plain === undefined || isCode(plain) ? undefined : plain;
  });
  return [...numbers, ...dateOrders(options), durationOf].some((parse) => takesAll(parse, texts));
}
