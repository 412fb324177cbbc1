import type { DataType } from "../table/data-type.js";
import { KIND } from "./contract.js";

export type InferredType = Extract<
  DataType,
  "bool" | "int64" | "uint64" | "float64" | "date32" | "utf8"
>;

export interface Verdict {
  readonly type: InferredType;
  /** Why, in words for users. */
  readonly reason: string;
  /** No later value can change the type. */
  readonly isFinal?: true;
}

const VERDICTS = {
  empty: { type: "utf8", reason: "no values" },
  bool: { type: "bool", reason: "true and false" },
  date: { type: "date32", reason: "ISO dates" },
  signed: { type: "int64", reason: "whole numbers" },
  unsigned: { type: "uint64", reason: "whole numbers, some above int64's range" },
  float: { type: "float64", reason: "numbers, some with a point or an exponent" },
  tooLarge: { type: "utf8", reason: "no other type holds every value exactly" },
  text: { type: "utf8", reason: "no other type holds every value exactly", isFinal: true },
} as const satisfies Record<string, Verdict>;

/**
 * A column's type, from the kinds of all its values. It depends on their union alone, and so not on
 * their order or on how the file was cut into chunks.
 */
export function decide(kinds: number): Verdict {
  const has = (bits: number): boolean => (kinds & bits) !== 0;
  if (kinds === 0) return VERDICTS.empty;
  if (kinds === KIND.BOOL) return VERDICTS.bool;
  if (kinds === KIND.DATE) return VERDICTS.date;
  if (has(KIND.TEXT | KIND.BOOL | KIND.DATE)) return VERDICTS.text;
  if (has(KIND.FRACTION)) return has(KIND.NOT_A_DOUBLE) ? VERDICTS.text : VERDICTS.float;
  if (has(KIND.BEYOND_64_BITS) || (has(KIND.ABOVE_INT64) && has(KIND.NEGATIVE))) {
    return has(KIND.NOT_A_DOUBLE) ? VERDICTS.text : VERDICTS.tooLarge;
  }
  return has(KIND.ABOVE_INT64) ? VERDICTS.unsigned : VERDICTS.signed;
}
