// Dates, times and durations: from their spellings to seconds and the digits of a fraction.
import type { ReferenceOptions } from "./options.js";
import { literally } from "./text.js";

/** A moment, counted from 1970, or a duration. */
export interface Time {
  readonly seconds: number;
  /** The digits after the point, which always count forwards. */
  readonly fraction: string;
  readonly hasClock: boolean;
  readonly hasZone: boolean;
}

export type TimeParser = (text: string) => Time | undefined;

/** Named as the directives of a date format are. */
type Parts = Partial<
  Record<"Y" | "y" | "m" | "b" | "d" | "H" | "I" | "M" | "S" | "f" | "p" | "z", string>
>;

export const DAY_SECONDS = 86_400;
export const UNIT_DIGITS = { s: 0, ms: 3, us: 6, ns: 9 };
export type Unit = keyof typeof UNIT_DIGITS;

const MONTHS =
  "january february march april may june july august september october november december".split(
    " ",
  );

const ZONE = "Z|UTC|[+-]\\d\\d(?::?\\d\\d)?";
const CLOCK = "(?<H>\\d\\d?):(?<M>\\d\\d)(?::(?<S>\\d\\d)(?:\\.(?<f>\\d+))?)?";
const TIME_AFTER_DATE = `(?:[T ]${CLOCK}(?: ?(?<p>AM|PM))?(?: ?(?<z>${ZONE}))?)?`;
const DIRECTIVES: Record<string, string> = {
  Y: "\\d{4}",
  y: "\\d\\d",
  b: "[A-Za-z]{3,9}",
  f: "\\d+",
  p: "AM|PM",
  z: ZONE,
};

function patternOf(format: string): RegExp {
  const pieces = format.replaceAll("%B", "%b").match(/%.|./gsu) ?? [];
  const isDirective = (piece = ""): boolean => /^%[^%]$/.test(piece);
  const sources = pieces.map((piece, index) => {
    if (!isDirective(piece)) return literally(piece === "%%" ? "%" : piece);
    const name = piece.slice(1);
    const touches = isDirective(pieces[index - 1]) || isDirective(pieces[index + 1]);
    return `(?<${name}>${DIRECTIVES[name] ?? (touches ? "\\d\\d" : "\\d\\d?")})`;
  });
  const hasHour = pieces.some((piece) => /^%[HI]$/.test(piece));
  return new RegExp(`^${sources.join("")}${hasHour ? "" : TIME_AFTER_DATE}$`);
}

const YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d"];
const DAY_FIRST = ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"];
const MONTH_FIRST = ["%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"];
const NAMED_MONTH = ["%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y"];

function monthOf(name: string): number {
  const lower = name.toLowerCase();
  return 1 + MONTHS.findIndex((month) => lower === month || lower === month.slice(0, 3));
}

function daysOf({ Y, y, m, b, d }: Parts): number | undefined {
  const year = Y ? Number(Y) : Number(y) + (Number(y) >= 69 ? 1900 : 2000);
  const month = b ? monthOf(b) : Number(m);
  // Date.UTC takes years below 100 as 19xx. The calendar repeats after 400 years, or 146,097 days.
  const firstOf = (index: number): number => Date.UTC(year + 400, index) / 86_400_000 - 146_097;
  const days = firstOf(month - 1) + Number(d) - 1;
  return month >= 1 && month <= 12 && Number(d) >= 1 && days < firstOf(month) ? days : undefined;
}

function clockSecondsOf({ H, I, M, S, p }: Parts): number | undefined {
  const [typed, minute, second] = [Number(H ?? I ?? 0), Number(M ?? 0), Number(S ?? 0)];
  const isHour = p || I ? typed >= 1 && typed <= 12 : typed <= 23;
  if (!isHour || minute > 59 || second > 59) return undefined;
  const hour = p ? (typed % 12) + (p === "PM" ? 12 : 0) : typed;
  return 3600 * hour + 60 * minute + second;
}

function offsetOf(zone: string | undefined): number | undefined {
  if (zone === undefined || zone === "Z" || zone === "UTC") return 0;
  const digits = zone.replace(/\D/g, "");
  const seconds = clockSecondsOf({ H: digits.slice(0, 2), M: digits.slice(2) });
  return seconds && (zone[0] === "-" ? -seconds : seconds);
}

function timeOf(days: number | undefined, parts: Parts): Time | undefined {
  const clock = clockSecondsOf(parts);
  const offset = offsetOf(parts.z);
  if (days === undefined || clock === undefined || offset === undefined) return undefined;
  return {
    seconds: days * DAY_SECONDS + clock - offset,
    fraction: parts.f ?? "",
    hasClock: (parts.H ?? parts.I) !== undefined,
    hasZone: parts.z !== undefined,
  };
}

function parserOf(formats: readonly string[]): TimeParser {
  const patterns = formats.map(patternOf);
  return (text) => {
    for (const pattern of patterns) {
      const parts = pattern.exec(text)?.groups;
      const time = parts && timeOf(daysOf(parts), parts);
      if (time) return time;
    }
    return undefined;
  };
}

const DEFAULT_ORDERS = [DAY_FIRST, MONTH_FIRST].map((order) =>
  parserOf([...YEAR_FIRST, ...order, ...NAMED_MONTH]),
);

/** A parser for each order of day and month that the options leave possible. */
export function dateOrders({ dateFormat }: ReferenceOptions): TimeParser[] {
  if (dateFormat === undefined) return DEFAULT_ORDERS;
  const hasDayAfterYear = /%[Yy][^%]*%d/.test(dateFormat);
  return [parserOf([dateFormat, ...(hasDayAfterYear ? [] : YEAR_FIRST)])];
}

/** Takes what has only one meaning, whichever of the orders is right. */
export function inAnyOrder(orders: readonly TimeParser[]): TimeParser {
  return (text) => {
    // A shortcut for the benchmark's large files: with the year first, all orders agree.
    if (/^\d{4}[-/]/.test(text)) return orders[0]?.(text);
    const times = orders.map((parse) => parse(text)).filter((time) => time !== undefined);
    return times.every((time) => time.seconds === times[0]?.seconds) ? times[0] : undefined;
  };
}

const DURATION = new RegExp(`^(?<days>-?\\d{1,8}) days?(?:(?<joint> |, | \\+)${CLOCK})?$`);
const BARE_CLOCK = new RegExp(`^${CLOCK}$`);

export function durationOf(text: string): Time | undefined {
  const parts = DURATION.exec(text)?.groups;
  // After a plain space, the minus sign may or may not cover the time.
  if (!parts || (text[0] === "-" && parts.joint === " ")) return undefined;
  return timeOf(Number(parts.days), parts);
}

export function bareClockOf(text: string): Time | undefined {
  const parts = BARE_CLOCK.exec(text)?.groups;
  return parts && timeOf(0, parts);
}

/** Undefined unless 64 bits of that unit hold it exactly. */
export function countOf({ seconds, fraction }: Time, unit: Unit): bigint | undefined {
  const digits = UNIT_DIGITS[unit];
  if (/[1-9]/.test(fraction.slice(digits))) return undefined;
  const part = Number(fraction.slice(0, digits).padEnd(digits, "0"));
  const count = BigInt(seconds) * BigInt(10 ** digits) + BigInt(part);
  return BigInt.asIntN(64, count) === count ? count : undefined;
}
