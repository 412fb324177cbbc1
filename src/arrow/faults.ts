import { ColfeedError, OutOfMemoryError, shown } from "../base/errors.js";
import { printable } from "../base/text.js";

/** The input is not Arrow, is damaged, or holds what colfeed does not read. */
export class ArrowError extends ColfeedError {
  override readonly name = "ArrowError";

  constructor(
    readonly file: string,
    problem: string,
    /** The name of the column that is at fault, if one is. */
    readonly column?: string,
    /** Counted from 0 over the whole table, if one row is at fault. */
    readonly row?: number,
  ) {
    super(
      printable(`${file}: ${column === undefined ? "" : `column ${shown(column)}: `}${problem}`),
    );
  }
}

/** An ArrowError that does not know its file yet. */
export class Fault extends Error {
  constructor(
    problem: string,
    readonly column?: string,
    readonly row?: number,
  ) {
    super(problem);
  }
}

export function damaged(problem: string, column?: string): Fault {
  return new Fault(`it is damaged: ${problem}`, column);
}

/** Gives an error the file's name, if it is about the file. */
export function inFile(file: string, error: unknown): unknown {
  if (error instanceof Fault) return new ArrowError(file, error.message, error.column, error.row);
  if (!(error instanceof OutOfMemoryError)) return error;
  return new OutOfMemoryError(`${printable(file)}: ${error.message}`, { cause: error });
}
