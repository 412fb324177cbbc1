// Numbers: from a spelling with any marks to a plain one, and from that to a value.
import type { ReferenceOptions } from "./options.js";
import { literally } from "./text.js";

export type Mark = "." | ",";

export interface NumberStyle {
  readonly mark: Mark;
  /** With a decimal point and no marks of thousands, or undefined if it is no number in this style. */
  readonly plainOf: (text: string) => string | undefined;
}

const NARROW_SPACES = ["\u00a0", "\u202f", "\u2009"];
const otherThan = (mark: Mark): Mark => (mark === "." ? "," : ".");

function thousandsMarks(mark: Mark, thousands: string | null | undefined): string[] {
  if (thousands === undefined) return [otherThan(mark), "'", ...NARROW_SPACES];
  if (thousands === null) return [];
  return thousands === " " ? [" ", ...NARROW_SPACES] : [thousands];
}

function styleOf(mark: Mark, { thousands }: ReferenceOptions): NumberStyle {
  const point = literally(mark);
  const ungrouped = new RegExp(
    `^[+-]?(?:(?:\\d+(?:${point}\\d*)?|${point}\\d+)(?:e[+-]?\\d+)?|inf|infinity|nan)$`,
    "i",
  );
  const middle = thousands === undefined ? "\\d{3}" : "\\d{2,3}";
  const grouped = thousandsMarks(mark, thousands)
    .map(literally)
    .map((gap) => new RegExp(`^[+-]?[1-9]\\d{0,2}(${gap}${middle})*${gap}\\d{3}(${point}\\d*)?$`));
  const grouping = new RegExp(`[^\\d+${point}-]`, "g");
  return {
    mark,
    plainOf(text) {
      if (ungrouped.test(text)) return mark === "." ? text : text.replace(",", ".");
      if (!grouped.some((pattern) => pattern.test(text))) return undefined;
      return text.replace(grouping, "").replace(",", ".");
    },
  };
}

/** The styles that the options leave possible, the decimal point first. */
export function numberStyles(options: ReferenceOptions): NumberStyle[] {
  return ([".", ","] as const)
    .filter((mark) => mark !== options.thousands && mark === (options.decimal ?? mark))
    .map((mark) => styleOf(mark, options));
}

export function isLikeAddress(text: string): boolean {
  return /^\d+(\.\d+){3}$/.test(text) && text.split(".").every((group) => Number(group) <= 255);
}

export function isWhole(plain: string): boolean {
  return /^[+-]?\d+$/.test(plain);
}

/** Postal codes, phone numbers and the like. */
export function isCode(plain: string): boolean {
  return /^[+-]?0\d|^\+\d{8,}$/.test(plain);
}

/** The magnitude is `digits` times ten to the `exponent`, and `digits` has no outer zeros. */
function partsOf(plain: string): { digits: string; exponent: number } | undefined {
  const match = /^[+-]?(\d*)\.?(\d*)(?:e(.+))?$/i.exec(plain);
  if (!match) return undefined;
  const [, whole = "", fraction = "", exponent = "0"] = match;
  const digits = (whole + fraction).replace(/0+$/, "");
  return {
    digits: digits.replace(/^0+/, ""),
    exponent: Number(exponent) + whole.length - digits.length,
  };
}

/** The number times ten to the `scale`, if that is whole and has at most `precision` digits. */
export function scaledOf(plain: string, precision: number, scale: number): bigint | undefined {
  const parts = partsOf(plain);
  if (!parts) return undefined;
  if (parts.digits === "") return 0n;
  const zeros = parts.exponent + scale;
  if (zeros < 0 || parts.digits.length + zeros > precision) return undefined;
  const magnitude = BigInt(parts.digits + "0".repeat(zeros));
  return plain[0] === "-" ? -magnitude : magnitude;
}

/** Undefined if it overflows. */
export function float64Of(plain: string): number | undefined {
  const value = Number(plain);
  if (Number.isFinite(value)) return value;
  if (/nan/i.test(plain)) return Number.NaN;
  if (/inf/i.test(plain)) return plain[0] === "-" ? -Infinity : Infinity;
  return undefined;
}

/** Rounds the exact value, since rounding to a double first would go wrong beside a halfway point. */
export function float32Of(plain: string): number | undefined {
  const double = float64Of(plain);
  const parts = partsOf(plain);
  if (!parts || !double) return double;
  // In units of the least float32, which is 2 ** -149.
  const numerator = (BigInt(parts.digits) * 10n ** BigInt(Math.max(parts.exponent, 0))) << 149n;
  const denominator = 10n ** BigInt(Math.max(-parts.exponent, 0));
  const extraBits = Math.max((numerator / denominator).toString(2).length - 24, 0);
  const step = denominator << BigInt(extraBits);
  const below = numerator / step;
  const twiceRest = 2n * (numerator % step);
  const isUp = twiceRest > step || (twiceRest === step && below % 2n === 1n);
  const magnitude = Number(isUp ? below + 1n : below) * 2 ** (extraBits - 149);
  return magnitude < 2 ** 128 ? Math.sign(double) * magnitude : undefined;
}
