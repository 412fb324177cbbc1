import { fileURLToPath } from "node:url";
import { getSystemErrorMap } from "node:util";
import { FileError, messageOf } from "../base/errors.js";
import { printable } from "../base/text.js";

/** The path that a string or a local file URL names. Anything else has none. */
export function pathOf(input: unknown): string | undefined {
  if (typeof input === "string") return input;
  const isLocal = input instanceof URL && input.protocol === "file:" && input.host === "";
  return isLocal ? fileURLToPath(input) : undefined;
}

/** The system's words for a failure, without Node's repetition of the call and the path. */
export function describeFailure(error: unknown): string {
  const { errno, code } = (error ?? {}) as NodeJS.ErrnoException;
  if (code === "EISDIR") return "it is a directory";
  return getSystemErrorMap().get(errno ?? 0)?.[1] ?? messageOf(error);
}

export function fileError(path: string, problem: string, cause?: unknown): FileError {
  return new FileError(printable(`${path}: ${problem}`), { cause });
}

export function changedError(path: string): FileError {
  return fileError(path, "cannot read: it changed while it was being read");
}

/** Turns the failure of a file system call into an error that names the file. */
export async function onFile<T>(path: string, verb: string, call: Promise<T>): Promise<T> {
  try {
    return await call;
  } catch (cause) {
    throw fileError(path, `cannot ${verb}: ${describeFailure(cause)}`, cause);
  }
}
