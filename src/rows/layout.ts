// Where a schema's slots and null bits lie in a row. All else is the same for both formats.
import { roundUp } from "../base/bytes.js";
import type { Schema } from "../table/types.js";
import { CODEC } from "./contract.js";
import { type Direction, type Encoding, encodingOf, type RowFormat } from "./encodings.js";

export interface Slot {
  readonly column: number;
  readonly at: number;
  readonly encoding: Encoding;
}

export interface Layout {
  readonly format: RowFormat;
  readonly slots: readonly Slot[];
  readonly nullsAt: number;
  /** Where the strings and wide decimals start. */
  readonly fixedBytes: number;
  /** With the wide decimals, and not rounded. */
  readonly bytesWithoutText: number;
  /** Undefined if rows differ in size. */
  readonly rowBytes: number | undefined;
  readonly textColumns: readonly number[];
  /** The slots of strings and wide decimals. */
  readonly references: readonly Slot[];
}

export const WIDE_DECIMAL_BYTES = 16;

function isReference(codec: number): boolean {
  return codec === CODEC.TEXT || codec === CODEC.WIDE_DECIMAL;
}

export function layoutOf(schema: Schema, format: RowFormat, direction: Direction): Layout {
  const areNullsFirst = format === "unsaferow";
  const nullBytes = Math.ceil(schema.length / 8);
  const encodings = new Map<string, Encoding>();
  let end = areNullsFirst ? nullBytes : 0;
  const slots = schema.map((field, column) => {
    const encoding = encodings.get(field.type) ?? encodingOf(field, format, direction);
    encodings.set(field.type, encoding);
    const at = roundUp(end, encoding.alignment);
    end = at + encoding.slotBytes;
    return { column, at, encoding };
  });
  const columnsWith = (codec: number): number[] =>
    slots.filter(({ encoding }) => encoding.codec === codec).map(({ column }) => column);
  const textColumns = columnsWith(CODEC.TEXT);
  const fixedBytes = areNullsFirst ? end : end + nullBytes;
  const bytesWithoutText = fixedBytes + WIDE_DECIMAL_BYTES * columnsWith(CODEC.WIDE_DECIMAL).length;
  return {
    format,
    slots,
    nullsAt: areNullsFirst ? 0 : end,
    fixedBytes,
    bytesWithoutText,
    rowBytes: textColumns.length > 0 ? undefined : roundUp(bytesWithoutText, 8),
    textColumns,
    references: slots.filter(({ encoding }) => isReference(encoding.codec)),
  };
}
