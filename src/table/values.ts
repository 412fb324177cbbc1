// A column's values as JavaScript values, with nothing rounded away.
import type { Data } from "apache-arrow";
import { type DataType, typeInfo } from "./data-type.js";

/**
 * A bigint for 64-bit integers, timestamps and durations, and a string for decimals. A date32 is a
 * Date, or its number of days if no Date reaches that far.
 */
export type Value = number | bigint | boolean | string | Date | Uint8Array;

export const MS_PER_DAY = 86_400_000;
const MOST_DATE_DAYS = 100_000_000;

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function textValue(type: DataType, bytes: Uint8Array): Value {
  return type === "utf8" ? decoder.decode(bytes) : bytes.slice();
}

/** A little-endian integer of any width. */
export function integerAt(view: DataView, at: number, size: number, isSigned: boolean): bigint {
  let bits = 0n;
  for (let byte = size - 1; byte >= 0; byte--)
    bits = (bits << 8n) | BigInt(view.getUint8(at + byte));
  return isSigned ? BigInt.asIntN(8 * size, bits) : bits;
}

/** What an integer stands for in a column of this type. */
export function integerValue(type: DataType, integer: bigint): Value {
  const { size, scale } = typeInfo(type);
  if (scale !== undefined) return decimalText(integer, scale);
  if (size === 8) return integer;
  const number = Number(integer);
  if (type === "bool") return number === 1;
  const isDate = type === "date32" && Math.abs(number) <= MOST_DATE_DAYS;
  return isDate ? new Date(number * MS_PER_DAY) : number;
}

export function decimalText(unscaled: bigint, scale: number): string {
  if (scale <= 0) return String(unscaled * 10n ** BigInt(-scale));
  if (unscaled < 0n) return `-${decimalText(-unscaled, scale)}`;
  const digits = String(unscaled).padStart(scale + 1, "0");
  return `${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** One value of what `toArrow` gave. apache-arrow's own getters round times, and drop a U+FEFF. */
export function valueAt(type: DataType, data: Data, row: number): Value | null {
  if (!data.getValid(row)) return null;
  const { kind, size } = typeInfo(type);
  const { values, valueOffsets } = data;
  if (kind === "float") return values[row];
  if (kind === "bool") return ((values[row >> 3] >> (row % 8)) & 1) === 1;
  if (kind === "text")
    return textValue(type, values.subarray(valueOffsets[row], valueOffsets[row + 1]));
  const view = new DataView(values.buffer, values.byteOffset);
  return integerValue(type, integerAt(view, row * size, size, kind === "int"));
}
