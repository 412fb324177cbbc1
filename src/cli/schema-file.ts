// Reads the file that --schema names.
import { UsageError } from "../base/errors.js";
import type { Device } from "../memory/device.js";
import { checkSchema } from "../rows/description.js";
import { describedIn } from "../rows/stored.js";
import type { Schema } from "../table/types.js";
import { type CsvFlags, csvOptionsOf } from "./csv-flags.js";
import { metadataIn, TableInput } from "./input.js";
import { blaming, lookAt } from "./input-file.js";
import { readJson } from "./json.js";

type SchemaJson = { columns?: unknown; metadata?: Record<string, string> } | null;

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
  return await readJson(file, (json) => schemaIn(json as SchemaJson));
}

function schemaIn(json: SchemaJson): Schema {
  const metadata = new Map(Object.entries<string>(json?.metadata ?? {}));
  return describedIn(metadata)?.schema ?? checkSchema(json?.columns ?? json);
}
