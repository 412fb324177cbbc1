// Words for what the kernels found wrong.
import { formatBytes, roundUp } from "../base/bytes.js";
import { ColfeedError, shown } from "../base/errors.js";
import { typeInfo } from "../table/data-type.js";
import type { Field, Schema } from "../table/types.js";
import { FAULT, MOST_BATCH_BYTES } from "./contract.js";
import type { Plan } from "./plan.js";

/** A row is damaged, or has a value that the other side cannot hold. */
export class RowError extends ColfeedError {
  override readonly name = "RowError";

  constructor(
    /** Counted from 0, over all batches. */
    readonly row: number,
    problem: string,
    /** Its name, if the fault lies in one value. */
    readonly column?: string,
  ) {
    super(`row ${row}: ${column === undefined ? "" : `column ${shown(column)}: `}${problem}`);
  }
}

export interface KernelFault {
  readonly row: number;
  readonly column: number | undefined;
  readonly code: number;
}

export function faultError(
  schema: Schema,
  plan: Plan,
  { row, column, code }: KernelFault,
): RowError {
  if (column === undefined) return new RowError(row, rowProblem(plan, code));
  const field = schema[column] as Field;
  return new RowError(row, valueProblem(field, plan, code), field.name);
}

export function wrongSize({ rowBytes, fixedBytes }: Plan): string {
  const size = rowBytes
    ? `${rowBytes} bytes`
    : `${roundUp(fixedBytes, 8)} bytes or more, in multiples of 8`;
  return `it has the wrong size: a row of this schema has ${size}`;
}

function rowProblem(plan: Plan, code: number): string {
  if (code === FAULT.WRONG_SIZE) return wrongSize(plan);
  if (code === FAULT.BYTES_LEFT) return "it is its batch's last, but the batch's bytes go on";
  if (code === FAULT.ROW_TOO_LONG)
    return `it would be longer than ${formatBytes(MOST_BATCH_BYTES)}`;
  return "its offsets do not start at 0, go backwards, or leave the batch's bytes";
}

function valueProblem({ type }: Field, { direction }: Plan, code: number): string {
  const { precision } = typeInfo(type);
  const target = direction === "write" ? "Spark's microseconds" : type;
  switch (code) {
    case FAULT.BAD_OFFSETS:
      return "its offsets go backwards or leave the values";
    case FAULT.BAD_REFERENCE:
      return "its offset and length lead outside the row's variable part";
    case FAULT.DECIMAL_LENGTH:
      return "a decimal must have 1 to 16 bytes";
    case FAULT.DECIMAL_PLACE:
      return "a decimal must start on a multiple of 8 bytes";
    case FAULT.INEXACT:
      return `the time would lose digits in ${target}`;
    default:
      return precision
        ? `the decimal has more than ${precision} digits`
        : `the value is out of the range of ${target}`;
  }
}
