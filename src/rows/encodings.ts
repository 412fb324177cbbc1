// How each format holds each type.
import { TIME_UNITS, type TimeUnit, type TypeInfo, typeInfo } from "../table/data-type.js";
import { columnError, type Field } from "../table/types.js";
import { CODEC } from "./contract.js";

export const ROW_FORMATS = ["jcudf", "unsaferow"] as const;
export type RowFormat = (typeof ROW_FORMATS)[number];

/** To write is to make rows of columns. */
export type Direction = "write" | "read";

/** What happens to a value on its way; see RULE in contract.ts. */
export interface Rule {
  readonly columnBytes: number;
  readonly slotBytes: number;
  readonly isSigned: boolean;
  readonly divisions: number;
  readonly multiplier: number;
  readonly most: bigint;
}

export interface Encoding {
  readonly codec: number;
  readonly slotBytes: number;
  readonly alignment: number;
  readonly rule?: Rule;
}

/** Spark keeps a decimal of more digits outside its slot. */
const MOST_SLOT_DIGITS = 18;
const MOST_INT64 = 2n ** 63n - 1n;

export function encodingOf(field: Field, format: RowFormat, direction: Direction): Encoding {
  const info = typeInfo(field.type);
  if (format === "unsaferow") {
    return { ...inUnsafeRow(field, info, direction), slotBytes: 8, alignment: 8 };
  }
  if (info.kind === "text") return { codec: CODEC.TEXT, slotBytes: 8, alignment: 4 };
  const treatment = info.precision ? converted(info, info.size, mostDecimal(info)) : plain(info);
  return { ...treatment, slotBytes: info.size, alignment: info.size };
}

type Treatment = Pick<Encoding, "codec" | "rule">;

function inUnsafeRow(field: Field, info: TypeInfo, direction: Direction): Treatment {
  const { kind, size, unit, precision, scale = 0 } = info;
  if (precision) {
    if (scale < 0 || scale > precision) {
      throw columnError(field, `Spark has no ${field.type}: the scale must be 0 to the precision`);
    }
    const treatment = converted(info, 8, mostDecimal(info));
    return precision > MOST_SLOT_DIGITS ? { ...treatment, codec: CODEC.WIDE_DECIMAL } : treatment;
  }
  if (unit && unit !== "us") return rescaled(info, unit, direction);
  if (kind !== "uint") return plain(info);
  // An unsigned integer becomes the next wider signed one, and the widest a decimal(20,0).
  if (size === 8) return { ...converted(info, 8, 2n ** 64n - 1n), codec: CODEC.WIDE_DECIMAL };
  return direction === "write" ? plain(info) : { codec: CODEC.NARROW1 + Math.log2(size) };
}

function plain({ kind, size }: TypeInfo): Treatment {
  if (kind === "text") return { codec: CODEC.TEXT };
  return { codec: kind === "bool" ? CODEC.BOOL : CODEC.COPY1 + Math.log2(size) };
}

function converted(info: TypeInfo, slotBytes: number, most: bigint, thousands = 0): Treatment {
  const rule = {
    columnBytes: info.size,
    slotBytes,
    isSigned: info.kind !== "uint",
    divisions: Math.max(0, -thousands),
    multiplier: 1000 ** Math.max(0, thousands),
    most,
  };
  return { codec: CODEC.CONVERT, rule };
}

function mostDecimal({ precision = 0 }: TypeInfo): bigint {
  return 10n ** BigInt(precision) - 1n;
}

/** Spark counts microseconds. */
function rescaled(info: TypeInfo, unit: TimeUnit, direction: Direction): Treatment {
  const toMicroseconds = TIME_UNITS.indexOf("us") - TIME_UNITS.indexOf(unit);
  const thousands = direction === "write" ? toMicroseconds : -toMicroseconds;
  return converted(info, 8, MOST_INT64 / 1000n ** BigInt(Math.max(0, thousands)), thousands);
}
