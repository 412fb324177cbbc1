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
  override readonly name: string = "DeviceError";
}

/** A kernel faulted. CUDA then refuses all work on that GPU until the process ends. */
export class DeviceLostError extends DeviceError {
  override readonly name = "DeviceLostError";
}

/** The compiler refused a kernel's source. The message is its first error. */
export class CompileError extends ColfeedError {
  override readonly name = "CompileError";

  constructor(
    message: string,
    /** Everything that the compiler said. */
    readonly log = message,
  ) {
    super(message);
  }
}

/** An allocation failed. The device is still usable. */
export class OutOfMemoryError extends ColfeedError {
  override readonly name = "OutOfMemoryError";
}

/** A file could not be read or written. */
export class FileError extends ColfeedError {
  override readonly name = "FileError";
}

export function requireInteger(
  name: string,
  value: number,
  least: number,
  most = Number.MAX_SAFE_INTEGER,
): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  const range = most === Number.MAX_SAFE_INTEGER ? `${least} or more` : `from ${least} to ${most}`;
  throw new UsageError(`${name} must be a whole number, ${range}, not ${shown(value)}`);
}

export function requireOneOf<T>(name: string, value: T, choices: readonly T[]): T {
  if (choices.includes(value)) return value;
  const list = `${choices.slice(0, -1).map(shown).join(", ")} or ${shown(choices.at(-1))}`;
  throw new UsageError(`${name} must be ${list}, not ${shown(value)}`);
}

/** An option that was passed over in silence would give what the caller did not ask for. */
export function requireKnownOptions(options: object, names: readonly string[]): void {
  if (typeof options !== "object" || options === null) {
    throw new UsageError(`expected an object with ${names.join(", ")}, not ${shown(options)}`);
  }
  for (const key in options) {
    if (names.includes(key)) continue;
    throw new UsageError(`unknown option "${excerpt(key)}": use ${names.join(", ")}`);
  }
}

/** A caller's wrong value, for a message. */
export function shown(value: unknown): string {
  if (typeof value === "string") return `"${excerpt(value)}"`;
  if (Object(value) !== value) return String(value);
  return `an instance of ${excerpt((value as object).constructor?.name ?? "Object")}`;
}

/** Says where a wrong call went wrong. Any other error stays as it is. */
export function wrongAt(place: string, cause: unknown): unknown {
  if (!(cause instanceof UsageError)) return cause;
  return new UsageError(`${place}: ${cause.message}`, { cause });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
