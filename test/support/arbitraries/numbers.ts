// Kinds of number columns, with the values at which a type or a reading gives out.
import * as fc from "fast-check";
import { between, digits, joined, kind, mostly, oneOf } from "./parts.js";

const sign = oneOf("", "", "", "-", "+");
const WIDE = ["int64", "uint64", "float32", "float64", "decimal(38,0)", "decimal128(38,10)"];
const FRACTIONAL = ["float32", "float64", "float64", "decimal(30,6)", "decimal64(18,4)", "int64"];

const nearLimits = fc
  .tuple(
    oneOf(2n ** 53n, 2n ** 63n, 2n ** 64n, 10n ** 19n, 10n ** 20n, 2n ** 80n),
    fc.bigInt(-2n, 2n),
  )
  .map(([limit, step]) => limit + step);

export const floatText = fc.oneof(
  fc.double().map(String),
  joined(sign, fc.bigInt(0n, 10n ** 22n), ".", digits(0, 25)),
  joined(sign, oneOf("0.", ".", "1.", "9"), digits(1, 22), oneOf("e", "E"), sign, fc.nat(345)),
  oneOf("inf", "-Inf", "+INFINITY", "NaN", "-0.0", "1e-400", "5.", "1e0000000000000000000000002"),
);

/** The point halfway above `mantissa * 2 ** (power + 1)`, and a hair to either side of it. */
export function besideHalfway(mantissa, power) {
  const whole = (2n * mantissa + 1n) * (power < 0 ? 5n : 2n) ** BigInt(Math.abs(power));
  return [whole, `${whole}.000000000000000000001`, `${whole - 1n}.9999999999999999999`].map(
    (text) => `${text}e${Math.min(power, 0)}`,
  );
}

export const float32Halfway = fc
  .oneof(
    fc.tuple(fc.bigInt(2n ** 23n, 2n ** 24n - 1n), fc.oneof(between(-150, 103), between(-8, 30))),
    fc.tuple(fc.bigInt(0n, 2n ** 23n), fc.constant(-150)),
  )
  .chain(([mantissa, power]) => oneOf(...besideHalfway(mantissa, power)));

const float32Limits = oneOf(
  ...besideHalfway(2n ** 24n - 1n, 103),
  ...besideHalfway(0n, -150),
  "1e39",
);

/** `unscaled / 10 ** scale` in one of its many spellings. */
function spelledExactly(unscaled, scale, style) {
  const minus = unscaled < 0n ? "-" : "";
  const magnitude = String(unscaled).replace("-", "");
  const padded = magnitude.padStart(scale + 1, "0");
  const point = padded.length - scale;
  const pointed = `${padded.slice(0, point)}.${padded.slice(point)}`;
  const plain = pointed.replace(/\.$/, "");
  const spellings = [
    `00${plain}`,
    `${pointed}0`,
    pointed + "0".repeat(45),
    pointed.replace(/\.?0*$/, ""),
    `${magnitude}e-${scale}`,
    `0.${magnitude}E${magnitude.length - scale}`,
    `${magnitude}000e-${scale + 3}`,
  ];
  return minus + (spellings[style] ?? plain);
}

function exactKind(type, least, most, scale) {
  const inside = fc.oneof(fc.bigInt(least, most), oneOf(least, most, 0n));
  const unscaled = mostly(inside, oneOf(least - 1n, most + 1n), 40);
  const fitting = fc
    .tuple(unscaled, fc.nat(14))
    .map(([value, style]) => spelledExactly(value, scale, style));
  const odd = oneOf(
    "-0",
    "0e999",
    "1e999",
    "1e-999",
    `0.${"0".repeat(scale)}5`,
    "inf",
    "NaN",
    "+1",
  );
  return kind(mostly(fitting, odd, 40), [type]);
}

const integerKind = fc.tuple(oneOf(8n, 16n, 32n, 64n), fc.boolean()).map(([bits, isSigned]) => {
  const least = isSigned ? -(2n ** (bits - 1n)) : 0n;
  return exactKind(`${isSigned ? "" : "u"}int${bits}`, least, least + 2n ** bits - 1n, 0);
});

const decimalKind = fc
  .tuple(
    oneOf(["decimal32", 9], ["decimal64", 18], ["decimal128", 38], ["decimal", 38]),
    fc.nat(60),
    fc.nat(38),
  )
  .map(([[name, widest], wanted, anyScale]) => {
    const precision = Math.min(wanted + 1, widest);
    const scale = anyScale % (precision + 1);
    const most = 10n ** BigInt(precision) - 1n;
    return exactKind(`${name}(${precision},${scale})`, -most, most, scale);
  });

/** Numbers as a country writes them, in the marks that the options give if they give any. */
function markedKind({ decimal, thousands }) {
  const marks = oneOf(...(decimal ? [decimal] : [".", ","]).filter((mark) => mark !== thousands));
  const gaps = thousands
    ? oneOf(thousands)
    : oneOf("other", "other", "", "'", "\u00a0", "\u202f", "\u2009");
  const fractions = oneOf([0, 0], [0, 4], [2, 2], [3, 3]);
  return fc
    .tuple(marks, gaps, oneOf(0, 1, 1, 3, 6), fractions)
    .map(([mark, anyGap, groups, lengths]) => {
      const gap = anyGap === "other" ? { ".": ",", ",": "." }[mark] : anyGap;
      const group = joined(gap, mostly(digits(3, 3), digits(2, 4), thousands ? 5 : 60));
      const rest = fc.array(group, { maxLength: groups }).map((all) => all.join(""));
      const fraction = digits(...lengths).map((text) => text && mark + text);
      return kind(joined(sign, between(1, 999), rest, fraction), FRACTIONAL);
    });
}

/** Values like `1,234`, which other values or other columns have to settle. */
const twoWayKind = oneOf(".", ",").map((mark) =>
  kind(joined(between(1, 999), mark, fc.oneof(digits(3, 3), oneOf("000"))), [
    "int32",
    "float64",
    "decimal(9,3)",
  ]),
);

const FIXED_KINDS = [
  kind(fc.integer().map(String), ["int32", ...WIDE]),
  kind(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(String), WIDE),
  kind(fc.bigInt(0n, 2n ** 64n - 1n).map(String), WIDE),
  kind(joined(oneOf("", "", "-"), nearLimits), WIDE),
  kind(joined(sign, digits(1, 10)), WIDE),
  kind(floatText, ["float32", "float64"]),
  kind(
    floatText.map((text) => text.replace(".", ",")),
    ["float32", "float64"],
  ),
  kind(mostly(float32Halfway, float32Limits, 20), ["float32"]),
  kind(
    oneOf(
      "192.168.100.200",
      "255.255.255.255",
      "1.000.000.000",
      "10.100.100.256",
      "-1.100.100.100",
      "7",
    ),
    WIDE,
  ),
  kind(
    oneOf(
      "0,123",
      "01,234",
      "1234,567",
      "1,23,456",
      "1,234e3",
      "1,234.",
      "1'234,567.5",
      "1.234'567",
      "1 234",
      "1_234",
      "+1,234,567",
      "+12,345,678",
      ",5",
      "5,",
      "1,,234",
      "1.234,5,6",
    ),
    FRACTIONAL,
  ),
];

export function numberKind(options) {
  const marked = markedKind(options);
  return fc.oneof(
    oneOf(...FIXED_KINDS),
    oneOf(...FIXED_KINDS),
    integerKind,
    decimalKind,
    marked,
    marked,
    twoWayKind,
  );
}
