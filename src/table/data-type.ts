// A type is its name, so types compare with === and survive JSON.
import { shown, UsageError } from "../base/errors.js";

/** The kind and size of each family's values, as kernels see them. */
export const ELEMENTS = {
  bool: { kind: "bool", size: 1 },
  int8: { kind: "int", size: 1 },
  int16: { kind: "int", size: 2 },
  int32: { kind: "int", size: 4 },
  int64: { kind: "int", size: 8 },
  uint8: { kind: "uint", size: 1 },
  uint16: { kind: "uint", size: 2 },
  uint32: { kind: "uint", size: 4 },
  uint64: { kind: "uint", size: 8 },
  float32: { kind: "float", size: 4 },
  float64: { kind: "float", size: 8 },
  date32: { kind: "int", size: 4 },
  timestamp: { kind: "int", size: 8 },
  duration: { kind: "int", size: 8 },
  decimal32: { kind: "int", size: 4 },
  decimal64: { kind: "int", size: 8 },
  decimal128: { kind: "int", size: 16 },
  utf8: { kind: "text", size: 1 },
  binary: { kind: "text", size: 1 },
} as const;

const MOST_DIGITS = { decimal32: 9, decimal64: 18, decimal128: 38 } as const;
/** Each is a thousandth of the one before. */
export const TIME_UNITS = ["s", "ms", "us", "ns"] as const;

/** A type without its parameters. */
export type Family = keyof typeof ELEMENTS;
export type TimeUnit = (typeof TIME_UNITS)[number];
type DecimalFamily = keyof typeof MOST_DIGITS;

export type DataType =
  | Exclude<Family, "timestamp" | "duration" | DecimalFamily>
  | `${"timestamp" | "duration"}[${TimeUnit}]`
  | `timestamp[${TimeUnit},${string}]`
  | `${DecimalFamily}(${number},${number})`;

export interface TypeInfo {
  readonly family: Family;
  readonly kind: (typeof ELEMENTS)[Family]["kind"];
  readonly size: number;
  readonly unit?: TimeUnit;
  readonly zone?: string;
  readonly precision?: number;
  readonly scale?: number;
}

const PLAIN = /^(?<family>bool|u?int\d+|float\d+|date32|utf8|binary)$/;
const TIME = /^(?<family>timestamp|duration)\[(?<unit>[mun]?s)(?:,(?<zone>[!-~][ -~]*))?\]$/;
const DECIMAL = /^(?<family>decimal\d+)\((?<precision>[1-9]\d?),(?<scale>0|-?[1-9]\d{0,2})\)$/;

const known = new Map<string, TypeInfo>();
const MOST_KNOWN = 4096;

/** What a type's name says. Throws if it names none. */
export function typeInfo(type: DataType): TypeInfo {
  let info = known.get(type);
  if (info) return info;
  info = parse(type);
  if (known.size === MOST_KNOWN) known.clear();
  known.set(type, info);
  return info;
}

function parse(type: unknown): TypeInfo {
  const text = typeof type === "string" ? type : "";
  const parts = (PLAIN.exec(text) ?? TIME.exec(text) ?? DECIMAL.exec(text))?.groups ?? {};
  const { family = "", unit, zone } = parts;
  if (!Object.hasOwn(ELEMENTS, family) || (family === "duration" && zone)) {
    throw new UsageError(
      `unknown type ${shown(type)}: use bool, int8 to int64, uint8 to uint64, float32, float64, date32, utf8, binary, or one like timestamp[us], timestamp[ns,UTC], duration[ms] or decimal128(38,2)`,
    );
  }
  const [precision, scale] = parts.precision ? [+parts.precision, Number(parts.scale)] : [];
  const mostDigits = MOST_DIGITS[family as DecimalFamily];
  if (precision && precision > mostDigits) {
    throw new UsageError(`${family} holds at most ${mostDigits} digits, not ${precision}`);
  }
  const { kind, size } = ELEMENTS[family as Family];
  return { family: family as Family, kind, size, unit: unit as TimeUnit, zone, precision, scale };
}
