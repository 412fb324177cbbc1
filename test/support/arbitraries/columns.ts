// Random columns, and the options that change how values are read.
import * as fc from "fast-check";
import { numberKind } from "./numbers.js";
import { kind, mostly, onceIn, oneOf, textFrom } from "./parts.js";
import { dateFormat, timeKind } from "./times.js";

const prose = (maxLength) => textFrom('abc  ,,""\n\r\t1é€😀;|\'\\#', 0, maxLength);
const TEXT = ["utf8", "binary"];

const NULLS = kind(
  oneOf("", "", "", "NA", "N/A", "n/a", "NULL", "null", "\\N", "#N/A", "<NA>", " "),
  ["int8", "bool", ...TEXT],
);

const OTHER_KINDS = [
  NULLS,
  kind(oneOf("true", "false", "TRUE", "False"), ["bool"]),
  kind(prose(12), TEXT),
  kind(prose(300), TEXT),
  kind(
    oneOf(
      '3" pipe',
      '"Yes" he said',
      'a""b',
      "-",
      ".",
      "e5",
      "1e",
      "1.2.3",
      "tru",
      "é",
      "12E345",
      "$5",
      "12 kg",
    ),
    TEXT,
  ),
];

export const valueOptions = fc
  .record({
    nullValues: onceIn(6, oneOf([], ["-"], ["NA", "-999", "ø"], ["7", "true", "no value"])),
    bools: onceIn(6, oneOf([["yes"], ["no"]], [["1"], ["0"]], [["Y", "sí"], undefined])),
    decimal: onceIn(6, oneOf(".", ",")),
    thousands: onceIn(6, oneOf(",", ".", "'", "_", " ", null)),
    dateFormat: onceIn(5, dateFormat),
  })
  .filter(({ decimal, thousands }) => decimal === undefined || decimal !== thousands)
  .map(({ bools: [trueValues, falseValues] = [], ...rest }) => ({
    ...rest,
    trueValues,
    falseValues,
  }));

/** Mostly one kind, and now and then another, so that guesses turn out wrong. */
export function column(options) {
  const { nullValues = [], trueValues = [], falseValues = [] } = options;
  const spelled =
    trueValues.length > 0 ? [kind(oneOf(...trueValues, ...falseValues, "false"), ["bool"])] : [];
  const others = oneOf(...OTHER_KINDS, ...spelled, ...spelled, ...spelled);
  const [numbers, times] = [numberKind(options), timeKind(options)];
  const anyKind = fc.oneof(numbers, numbers, times, times, others);
  const nulls = options.nullValues ? oneOf("", ...nullValues) : NULLS.values;
  const related = fc.oneof(...[numbers, times, anyKind].map((kinds) => fc.tuple(kinds, kinds)));
  return fc
    .tuple(fc.oneof(related, fc.tuple(others, anyKind)), oneOf(3, 40, 1000, 1000), oneOf(4, 1000))
    .map(([[usual, rare], purity, fullness]) => ({
      values: mostly(mostly(usual.values, rare.values, purity), nulls, fullness),
      rareValues: rare.values,
      types: usual.types,
    }));
}
