import { excerpt } from "./text.js";

/** The base of every error that colfeed throws on purpose. Its message is one line. */
export class ColfeedError extends Error {
  override readonly name: string = "ColfeedError";
}

/** A wrong call: a bad option, or an object that was disposed or belongs to another device. */
export class UsageError extends ColfeedError {
  override readonly name = "UsageError";
}

/** The device is missing or has failed, or its kernels cannot be built. */
export class DeviceError extends ColfeedError {
  override readonly name = "DeviceError";
}

/** An allocation failed. The device is still usable. */
export class OutOfMemoryError extends ColfeedError {
  override readonly name = "OutOfMemoryError";
}

/** A file could not be read or written. */
export class FileError extends ColfeedError {
  override readonly name = "FileError";
}

export function requireInteger(name: string, value: number, least: number, most: number): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw new UsageError(`${name} must be a whole number from ${least} to ${most}, not ${value}`);
}

/** An option that was passed over in silence would give what the caller did not ask for. */
export function requireKnownOptions(options: object, names: readonly string[]): void {
  const unknown = Object.keys(options).find((key) => !names.includes(key));
  if (unknown === undefined) return;
  throw new UsageError(`unknown option "${excerpt(unknown)}": use ${names.join(", ")}`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
