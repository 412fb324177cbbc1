// What to-rows and from-rows share.
import { Option } from "commander";
import { UsageError } from "../base/errors.js";
import { ROW_FORMATS, type RowFormat } from "../rows/encodings.js";
import type { InputFlags } from "./input.js";

export interface RowFlags extends InputFlags {
  readonly format?: RowFormat;
  readonly stream?: true;
}

export function formatOption(description: string): Option {
  return new Option("--format <name>", description).choices(ROW_FORMATS);
}

export function chosenFormat({ format, stream }: RowFlags): RowFormat | undefined {
  if (!stream) return format;
  if (format === "jcudf") throw new UsageError("--stream is Spark's, and holds only unsaferow");
  return "unsaferow";
}
