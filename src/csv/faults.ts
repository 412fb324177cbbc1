// Words for what the kernels found wrong.
import { formatBytes } from "../base/bytes.js";
import { ColfeedError, OutOfMemoryError } from "../base/errors.js";
import { counted, excerpt, printable } from "../base/text.js";
import type { Window } from "../io/windows.js";
import { download } from "../memory/copy/download.js";
import type { ReadContext } from "./context.js";
import { FAULT, MAX_COLUMNS, MAX_RECORD_BYTES } from "./contract.js";
import type { Format, Index } from "./scan.js";

/** The input is not CSV that can be read. This is its first fault in file order. */
export class CsvError extends ColfeedError {
  override readonly name = "CsvError";

  constructor(
    readonly file: string,
    /** Counted from 1, as in an editor. */
    readonly line: number,
    problem: string,
    /** Counted from 1, if the fault lies in one field. */
    readonly column?: number,
  ) {
    super(located(file, line, problem));
  }
}

export function located(file: string, line: number, problem: string): string {
  return `${printable(file)}: line ${line}: ${problem}`;
}

/** `field` counts from 0. */
export function fieldError(
  file: string,
  line: number,
  { names }: Format,
  field: number,
  problem: string,
): CsvError {
  const name = names[field];
  const column = `column ${field + 1}${name === undefined ? "" : ` (${excerpt(name)})`}`;
  return new CsvError(file, line, `${column}: ${problem}`, field + 1);
}

export function tooLongError(file: string, line: number, what: string): CsvError {
  const problem = `${what} is longer than the limit of ${formatBytes(MAX_RECORD_BYTES)}; is a quote left open?`;
  return new CsvError(file, line, problem);
}

/** Adds the file and line to the message if `work` runs out of memory. */
export async function atLine<T>(file: string, line: number, work: T | Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (cause) {
    if (!(cause instanceof OutOfMemoryError)) throw cause;
    throw new OutOfMemoryError(located(file, line, cause.message), { cause });
  }
}

const SHOWN_BYTES = 200;

/** `line` is where the fault is. */
export async function describeFault(
  { runtime, signal }: ReadContext,
  file: string,
  window: Window,
  { begin, summary, format }: Index,
  line: number,
): Promise<CsvError> {
  const { fault, faultStart, faultEnd, faultColumn, stop } = summary;
  const bytesAt = async (start: number, end: number): Promise<Uint8Array> => {
    using bytes = window.bytes.slice(start - begin, Math.min(end, start + SHOWN_BYTES) - begin);
    return await download(runtime, bytes.span, signal);
  };
  if (fault === FAULT.TOO_LONG) {
    return tooLongError(file, line, "the record, with any empty rows before it,");
  }
  if (fault === FAULT.TOO_WIDE) {
    const problem = `the record has more fields than the limit of ${counted(MAX_COLUMNS, "column")}`;
    return new CsvError(file, line, problem);
  }

  const text = new TextDecoder().decode(await bytesAt(faultStart, faultEnd));
  const value = excerpt(text);
  if (fault === FAULT.RAGGED) {
    const problem = `the row has ${counted(faultColumn + 1, "field")}, but the table has ${counted(format.width, "column")} (see badRows and skipRows): ${value}`;
    return new CsvError(file, line, problem);
  }

  let problem = "the quote that opens this field is never closed";
  if (fault === FAULT.BROKEN_QUOTE) {
    problem =
      "a quote seems to be missing, as this field spans lines and goes on after its closing quote";
  } else if (fault === FAULT.INVALID_BYTE) {
    const [byte = 0] = await bytesAt(stop, stop + 1);
    problem = `byte 0x${byte.toString(16).toUpperCase()} is not valid UTF-8; give the encoding option, such as windows-1252`;
  }
  return fieldError(file, line, format, faultColumn, `${problem}: ${value}`);
}
