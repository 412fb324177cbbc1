import { requireInteger, requireKnownOptions, UsageError } from "../base/errors.js";
import { checkProgress, type ProgressOptions } from "../base/progress.js";
import { excerpt } from "../base/text.js";
import { CALL_OPTIONS, type CallOptions } from "../memory/calls.js";
import type { Device } from "../memory/device.js";
import type { Dialect } from "./context.js";
import { MAX_CHUNK_BYTES } from "./plan.js";

export interface CsvOptions extends CallOptions, ProgressOptions {
  /** By default a buffer's own device, and else `defaultDevice()`. */
  readonly device?: Device;
  /** One ASCII character. The default is a comma. */
  readonly delimiter?: string;
  /** What errors call an input that has no path. */
  readonly name?: string;
  /** How much text makes one record batch. It never changes the values. */
  readonly chunkBytes?: number;
}

export const CSV_OPTIONS = [
  "device",
  "delimiter",
  "name",
  "chunkBytes",
  "onProgress",
  ...CALL_OPTIONS,
];

/** Checks the options, and returns the dialect that they describe. */
export function checkOptions(options: CsvOptions): Dialect {
  requireKnownOptions(options, CSV_OPTIONS);
  checkProgress(options);
  const { delimiter = ",", chunkBytes } = options;
  if (chunkBytes !== undefined) requireInteger("chunkBytes", chunkBytes, 1, MAX_CHUNK_BYTES);
  if (typeof delimiter !== "string" || !/^[^"\r\n\u0080-\uffff]$/.test(delimiter)) {
    throw new UsageError(
      `the delimiter must be one ASCII character, and not a quote or a line end: "${excerpt(String(delimiter))}"`,
    );
  }
  return { delimiter };
}
