// Arrow data as its writer laid it out, whether that is in a file or in a library's table.
import { counted } from "../base/text.js";
import type { Span } from "../memory/pool/allocation.js";
import { typeInfo } from "../table/data-type.js";
import { MOST_TEXT_BYTES } from "../table/types.js";
import { damaged, Fault } from "./faults.js";
import type { ArrowField } from "./fields.js";

/** A buffer. It has a span once it is loaded. */
export interface Slot {
  span?: Span;
}

/** Some rows of a column, at least one. */
export interface ArrowArray {
  readonly length: number;
  /** What a file says, which the bitmap must bear out. */
  readonly nullCount?: number;
  /** The bit of the bitmaps that belongs to the first row. */
  readonly firstBit?: number;
  /** The offset that points at the first byte of `values`. */
  readonly firstOffset?: number;
  readonly validity?: Slot;
  readonly offsets?: Slot;
  /** Or indices, or views. */
  readonly values?: Slot;
  readonly viewed?: readonly Slot[];
  readonly dictionary?: ArrowColumn;
  /** The dictionary's length as these rows knew it. More can be added later. */
  readonly entryCount?: number;
}

/** A column, or a dictionary and what was added to it. */
export class ArrowColumn {
  readonly arrays: ArrowArray[] = [];
  length = 0;

  constructor(
    readonly field: ArrowField,
    readonly isDictionary = false,
  ) {}

  newDictionary(): ArrowColumn {
    return new ArrowColumn({ ...this.field, indexType: undefined }, true);
  }

  add(array: ArrowArray): void {
    const { length } = array;
    if (length > MOST_ARRAY_ROWS) {
      throw new Fault(
        `one batch has ${counted(length, "row")}: ${SMALLER_BATCHES}`,
        this.field.name,
      );
    }
    if (length > 0) this.arrays.push(array);
    this.length += length;
  }
}

export interface ArrowContents {
  readonly metadata: ReadonlyMap<string, string>;
  readonly columns: readonly ArrowColumn[];
}

/** An array, and where it is. */
export interface Placed {
  readonly column: ArrowColumn;
  readonly array: ArrowArray;
  readonly firstRow: number;
}

const MOST_ARRAY_ROWS = 2 ** 31 - 1;
const VIEW_BYTES = 16;
export const SMALLER_BATCHES = "save it in smaller batches";

/** Which buffers follow the validity, and the bytes that a row takes in the first of them. */
export function storageOf({ type, layout, indexType }: ArrowField): {
  shape: "none" | "values" | "offsets" | "views";
  rowBytes: number;
} {
  if (indexType) return { shape: "values", rowBytes: typeInfo(indexType).size };
  if (layout === "null") return { shape: "none", rowBytes: 0 };
  if (layout === "view") return { shape: "views", rowBytes: VIEW_BYTES };
  const { kind, size } = typeInfo(type);
  if (kind === "text") return { shape: "offsets", rowBytes: layout === "large" ? 8 : 4 };
  return { shape: "values", rowBytes: kind === "bool" ? 1 / 8 : size };
}

export function placesIn(column: ArrowColumn): Placed[] {
  let past = 0;
  return column.arrays.map((array) => {
    past += array.length;
    return { column, array, firstRow: past - array.length };
  });
}

function nounOf({ isDictionary }: ArrowColumn): string {
  return isDictionary ? "dictionary entry" : "row";
}

export function rowFault(
  { column, firstRow }: Placed,
  row: number,
  problem: (row: string) => string,
): Fault {
  const at = firstRow + row;
  const { field, isDictionary } = column;
  return new Fault(problem(`${nounOf(column)} ${at}`), field.name, isDictionary ? undefined : at);
}

export function batchName({ column, firstRow }: Placed): string {
  return `the batch from ${nounOf(column)} ${firstRow}`;
}

export function tooMuchText(placed: Placed): Fault {
  const problem = `${batchName(placed)} has 2 GiB of text or more: ${SMALLER_BATCHES}`;
  return new Fault(problem, placed.column.field.name);
}

/** Throws unless kernels can read all the rows of a loaded array. */
export function checkBuffers(placed: Placed): void {
  const { field } = placed.column;
  const { length, firstBit = 0, validity, offsets, values } = placed.array;
  const check = (name: string, slot: Slot | undefined, count: number, size: number): void => {
    if (!slot) return;
    const { address, byteLength } = slot.span as Span;
    const isShort = byteLength < size * (size < 1 ? firstBit + count : count);
    if (!isShort && address % Math.min(size, 8) === 0) return;
    const problem = isShort ? `too short for ${counted(length, "row")}` : "misaligned";
    throw damaged(`in ${batchName(placed)}, the buffer of ${name} is ${problem}`, field.name);
  };
  const { rowBytes } = storageOf(field);
  check("validity", validity, length, 1 / 8);
  if (offsets) check("offsets", offsets, length + 1, rowBytes);
  else check("values", values, length, rowBytes);
  // Writers pad a buffer, so 32-bit offsets may well have a longer one than they can reach.
  if (offsets && rowBytes === 8 && spanIn(values).byteLength > MOST_TEXT_BYTES)
    throw tooMuchText(placed);
}

export function spanIn(slot: Slot | undefined): Span {
  return slot?.span as Span;
}
