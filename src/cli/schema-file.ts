// Reads the file that --schema names.
import { readFile } from "node:fs/promises";
import { ColfeedError, messageOf, UsageError } from "../base/errors.js";
import { excerpt } from "../base/text.js";
import { onFile } from "../io/file-errors.js";
import type { Device } from "../memory/device.js";
import { checkSchema } from "../rows/description.js";
import { describedIn } from "../rows/stored.js";
import type { Schema } from "../table/types.js";
import { type CsvFlags, csvOptionsOf } from "./csv-flags.js";
import { blaming, metadataIn, TableInput } from "./input.js";
import { lookAt, wholeOf } from "./input-file.js";

/** A CSV header can start with a bracket too, as in `[id],[name]`. */
const JSON_START = /^\s*(\{|\[\s*[[\]{"])/;

/** Of a file of rows, it is the schema of the table that they hold. */
export async function readSchema(device: Device, path: string, flags: CsvFlags): Promise<Schema> {
  const file = await lookAt(device, path);
  const { name, front } = file;
  if (!/\.json$/i.test(name) && !JSON_START.test(new TextDecoder().decode(front))) {
    using table = await new TableInput(device, [file], csvOptionsOf(flags)).table();
    return await blaming(name, () => describedIn(metadataIn(table))?.schema ?? table.schema);
  }
  if (flags.delimiter !== undefined) {
    throw new UsageError(`--delimiter is for CSV, and ${name} is JSON`);
  }
  const input = await wholeOf(file);
  const bytes = typeof input === "string" ? await onFile(name, "read", readFile(input)) : input;
  return await blaming(name, () => schemaInJson(bytes));
}

function schemaInJson(bytes: Uint8Array): Schema {
  const json = parseJson(bytes);
  const metadata = new Map(Object.entries<string>(json?.metadata ?? {}));
  return describedIn(metadata)?.schema ?? checkSchema(json?.columns ?? json);
}

function parseJson(
  bytes: Uint8Array,
): { columns?: unknown; metadata?: Record<string, string> } | null {
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (cause) {
    const problem = excerpt(messageOf(cause), 200);
    throw new ColfeedError(`it is not JSON in UTF-8: ${problem}`, { cause });
  }
}
