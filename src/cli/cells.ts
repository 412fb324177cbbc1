// Values as the commands show them.
import { excerpt } from "../base/text.js";
import { type DataType, TIME_UNITS, typeInfo } from "../table/data-type.js";
import { decimalText, MS_PER_DAY, type Value } from "../table/values.js";

/** The calendar repeats after 400 years. */
const DAYS_PER_CYCLE = 146_097;

export function cellText(type: DataType, value: Value | null): string {
  if (value === null) return "null";
  if (Object.is(value, -0)) return "-0";
  const text =
    specialText(type, value) ?? String(type === "float32" ? shortest(Number(value)) : value);
  return typeInfo(type).kind === "text" ? excerpt(text) : text;
}

/** Dates and timestamps as in ISO 8601, and binary as hex. Other values speak for themselves. */
export function specialText(type: DataType, value: Value): string | undefined {
  const { family, unit = "s", zone } = typeInfo(type);
  if (value instanceof Uint8Array) return value.toHex();
  if (family === "date32") return dayText(Number(value) / (value instanceof Date ? MS_PER_DAY : 1));
  if (family !== "timestamp") return undefined;
  return timestampText(value as bigint, 3 * TIME_UNITS.indexOf(unit)) + (zone ? "Z" : "");
}

/** The number with the fewest digits that stands for this float32. */
function shortest(value: number): number {
  const candidates = Array.from({ length: 9 }, (_, less) => Number(value.toPrecision(less + 1)));
  return candidates.find((candidate) => Math.fround(candidate) === value) ?? value;
}

function dayText(days: number): string {
  const cycles = Math.floor(days / DAYS_PER_CYCLE);
  const date = new Date((days - cycles * DAYS_PER_CYCLE) * MS_PER_DAY);
  const year = date.getUTCFullYear() + 400 * cycles;
  const sign = year < 0 ? "-" : year > 9999 ? "+" : "";
  return (
    sign + String(Math.abs(year)).padStart(sign ? 6 : 4, "0") + date.toISOString().slice(4, 10)
  );
}

/** `digits` of a second make a tick. */
function timestampText(ticks: bigint, digits: number): string {
  const perMinute = 60n * 10n ** BigInt(digits);
  const perDay = 24n * 60n * perMinute;
  const ofDay = ((ticks % perDay) + perDay) % perDay;
  const minutes = new Date(Number(ofDay / perMinute) * 60_000).toISOString().slice(11, 16);
  const seconds = decimalText(ofDay % perMinute, digits).replace(/^\d\b/, "0$&");
  return `${dayText(Number((ticks - ofDay) / perDay))}T${minutes}:${seconds}`;
}
