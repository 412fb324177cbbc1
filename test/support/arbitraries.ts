// Random CSV for the property tests.
import fc from "fast-check";
import { deviceName, isSanitized } from "./device.js";

/** COLFEED_SEED and COLFEED_RUNS (a multiplier) explore beyond the fixed cases. */
export function runs(count) {
  const share = isSanitized ? 0.04 : deviceName === "warps" ? 0.25 : 1;
  return {
    seed: Number(process.env.COLFEED_SEED ?? 1),
    numRuns: Math.ceil(count * share * Number(process.env.COLFEED_RUNS ?? 1)),
  };
}

const joined = (...parts) => fc.tuple(...parts).map((all) => all.join(""));
const oneOf = (...values) => fc.constantFrom(...values);
const digits = (minLength, maxLength) =>
  fc.string({ unit: oneOf(..."01234567890099"), minLength, maxLength, size: "max" });
const sign = oneOf("", "", "", "-", "+");

const nearLimits = fc
  .tuple(
    oneOf(2n ** 53n, 2n ** 63n, 2n ** 64n, 10n ** 19n, 10n ** 20n, 2n ** 80n),
    fc.bigInt(-2n, 2n),
  )
  .map(([limit, step]) => limit + step);

export const floatText = fc.oneof(
  fc.double().map(String),
  joined(sign, fc.bigInt(0n, 10n ** 22n), oneOf("."), digits(0, 25)),
  joined(sign, oneOf("0.", ".", "1.", "9"), digits(1, 22), oneOf("e", "E"), sign, fc.nat(345)),
  oneOf("inf", "-Inf", "+INFINITY", "NaN", "-0.0", "1e-400", "5.", "1e0000000000000000000000002"),
);

const dateText = fc.oneof(
  {
    weight: 20,
    arbitrary: fc
      .date({ min: new Date("0000-01-01"), max: new Date("9999-12-31"), noInvalidDate: true })
      .map((date) => date.toISOString().slice(0, 10)),
  },
  {
    weight: 1,
    arbitrary: joined(oneOf("1900", "2000", "2023"), oneOf("-02-29", "-04-31", "-13-01")),
  },
);

const prose = (maxLength) =>
  fc.string({ unit: oneOf(...'abc  ,,""\n\r\t1é€😀'), maxLength, size: "max" });
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;

const KINDS = [
  fc.integer().map(String),
  fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(String),
  fc.bigInt(0n, 2n ** 64n - 1n).map(String),
  joined(oneOf("", "", "-"), nearLimits),
  joined(sign, digits(1, 10)),
  floatText,
  dateText,
  oneOf("true", "false", "TRUE", "False"),
  oneOf("", "", "NA", "null", "\\N", "#N/A", " "),
  prose(12).map(quoted),
  prose(300).map(quoted),
  oneOf('3" pipe', '"Yes" he said', 'a""b', "-", ".", "e5", "1e", "1.2.3", "tru", "é", "12E345"),
];

const dressed = (value) =>
  fc.tuple(value, fc.nat(15)).map(([text, style]) => {
    if (text.includes('"')) return text;
    return ["", quoted(text), ` ${text} `, `${quoted(text)} `][style] ?? text;
  });

/** Mostly one kind, and now and then another, so that guesses turn out wrong. */
const column = fc
  .tuple(oneOf(...KINDS), oneOf(...KINDS), oneOf(3, 40, 1000))
  .map(([usual, rare, weight]) =>
    dressed(fc.oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 })),
  );

const lineEnd = fc.oneof(
  { weight: 12, arbitrary: oneOf("\n", "\r\n", "\r") },
  { weight: 1, arbitrary: oneOf("\n\n", "\r\n \r\n", "\r\r") },
);

export function csvTable(maxRows) {
  return fc.array(column, { minLength: 1, maxLength: 5 }).chain((columns) => {
    const row = joined(
      fc.tuple(...columns).map((fields) => fields.join(",")),
      lineEnd,
    );
    const header = `${columns.map((_, index) => `c${index}`).join(",")}\n`;
    return fc
      .tuple(
        oneOf("", "\uFEFF", "\n"),
        fc.array(row, { maxLength: maxRows, size: "max" }),
        fc.boolean(),
      )
      .map(([start, rows, isCut]) => {
        const text = start + header + rows.join("");
        return Buffer.from(isCut ? text.replace(/[\r\n]+$/, "") : text);
      });
  });
}

/** A table with a few bytes overwritten, which is often no longer valid. */
export function damagedTable(maxRows) {
  const byte = oneOf(...Buffer.from('"",\n\r'), 0, 0x80, 0xc0, 0xc3, 0xe0, 0xed, 0xf4, 0xff);
  const damage = fc.array(fc.tuple(fc.nat(), byte), { minLength: 1, maxLength: 3 });
  return fc.tuple(csvTable(maxRows), damage).map(([original, changes]) => {
    const bytes = Buffer.from(original);
    for (const [at, value] of changes) bytes[at % bytes.length] = value;
    return bytes;
  });
}

/** One column of quotes, text and line ends in any order, which drives the state machine hardest. */
export const quoteSoup = fc
  .string({ unit: oneOf('"', '"', '""', "a", "\n", "\r", ","), maxLength: 60, size: "max" })
  .map((text) => Buffer.from(text));
