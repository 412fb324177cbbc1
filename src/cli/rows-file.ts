// Reads the input of from-rows, and says which flags it needs.
import { type ArrowTable, fromArrow } from "../arrow/read.js";
import { formatOf } from "../arrow/signature.js";
import { UsageError } from "../base/errors.js";
import { fileError } from "../io/file-errors.js";
import type { Device } from "../memory/device.js";
import { PREFIX_BYTES } from "../rows/contract.js";
import type { RowsDescription } from "../rows/description.js";
import { fromRows } from "../rows/from-rows.js";
import { describedIn, hasRowsColumn, originalMetadataIn } from "../rows/stored.js";
import type { Table } from "../table/table.js";
import { blaming, lookAt, wholeOf } from "./input-file.js";

interface Given extends Partial<RowsDescription> {
  readonly isStream: boolean;
}

interface Restored {
  readonly table: Table;
  readonly metadata?: ReadonlyMap<string, string>;
}

export async function readRowsFile(device: Device, path: string, given: Given): Promise<Restored> {
  const file = await lookAt(device, path);
  const { name, front } = file;
  const input = await wholeOf(file);
  // A stream of only Spark's end mark starts as an Arrow stream does.
  const found = front.length > PREFIX_BYTES ? formatOf(front) : undefined;
  const { schema, isStream } = given;
  if (isStream && schema) {
    if (found) throw fileError(name, `it is ${found}, not Spark's stream: leave out --stream`);
    const reading = () => fromRows({ schema, sparkStream: input }, { device });
    return { table: await blaming(name, reading) };
  }
  if (!found) {
    throw fileError(name, "it is not Arrow: if it is Spark's stream, give --stream and --schema");
  }
  using stored = await fromArrow(input, { device, name });
  const description = await describe(name, stored, given);
  const table = await blaming(name, () => fromRows({ ...description, table: stored }));
  return { table, metadata: schema ? undefined : originalMetadataIn(stored.metadata) };
}

async function describe(name: string, stored: ArrowTable, given: Given): Promise<RowsDescription> {
  if (!hasRowsColumn(stored)) {
    throw fileError(name, "it is not a file of rows, which has one column, of the type binary");
  }
  const own = await blaming(name, () => describedIn(stored.metadata));
  const { format = own?.format, schema = own?.schema } = given;
  if (own && own.format !== format) {
    throw new UsageError(`${name} holds ${own.format}, not ${format}: leave out --format`);
  }
  if (format && schema) return { format, schema };
  const missing = [format ? [] : "--format", schema ? [] : "--schema"].flat().join(" and ");
  throw fileError(name, `its metadata does not describe its rows: give ${missing}`);
}
