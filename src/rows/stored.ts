// Rows as Arrow holds them: one binary column, and metadata that tells how to read it.
import { ColfeedError, messageOf, UsageError } from "../base/errors.js";
import { excerpt } from "../base/text.js";
import type { Work } from "../memory/calls.js";
import { download } from "../memory/copy/download.js";
import type { Access } from "../memory/ordering.js";
import { shareChunk } from "../table/chunks.js";
import { Table } from "../table/table.js";
import { checkDescription, type RowsDescription } from "./description.js";
import { RowError } from "./faults.js";
import type { RowBatch, Rows } from "./rows.js";

const KEY = "colfeed.rows";
const VERSION = 1;
/** Before each key of the table's own metadata, which other readers must not apply to the rows. */
const ORIGINAL = "colfeed.table.";

export function metadataOf(
  { format, schema }: RowsDescription,
  original: ReadonlyMap<string, string> = new Map(),
): Map<string, string> {
  const metadata = new Map([[KEY, JSON.stringify({ version: VERSION, format, schema })]]);
  for (const [key, value] of original) metadata.set(ORIGINAL + key, value);
  return metadata;
}

export function originalMetadataIn(metadata: ReadonlyMap<string, string>): Map<string, string> {
  const kept = [...metadata].filter(([key]) => key.startsWith(ORIGINAL));
  return new Map(kept.map(([key, value]) => [key.slice(ORIGINAL.length), value]));
}

/** Undefined if the metadata is not about rows. */
export function describedIn(metadata?: ReadonlyMap<string, string>): RowsDescription | undefined {
  const text = metadata?.get(KEY);
  if (text === undefined) return undefined;
  try {
    const stored = JSON.parse(text);
    if (stored.version === VERSION) return checkDescription(stored);
    throw new Error(`it has version ${stored.version}, and this colfeed reads ${VERSION}`);
  } catch (cause) {
    const problem = excerpt(messageOf(cause), 300);
    throw new ColfeedError(`the metadata ${KEY} cannot be read: ${problem}`, { cause });
  }
}

/** It shares the rows' memory. */
export function tableOfRows({ runtime, batches }: Rows): Table {
  const chunks = batches.map(({ numRows, offsets, data }) => {
    return { length: numRows, nullCount: 0, offsets: offsets.span, values: data.span };
  });
  return new Table(
    runtime,
    [{ name: "row", type: "binary" }],
    chunks.map((chunk) => ({ numRows: chunk.length, columns: [shareChunk(runtime, chunk)] })),
  );
}

export function hasRowsColumn({ schema }: Table): boolean {
  return schema.length === 1 && schema[0]?.type === "binary";
}

/** The table's own buffers. */
export function batchesIn(table: Table): RowBatch[] {
  if (!hasRowsColumn(table)) {
    throw new UsageError("a table of rows has one column, of the type binary");
  }
  return table.column(0).chunks.map(({ length, values, offsets = values }) => {
    return { numRows: length, offsets, data: values };
  });
}

/** If the table has null rows, the work that finds the first. */
export function planNullFault(access: Access, table: Table): Work<RowError> | undefined {
  let firstRow = 0;
  for (const { length, nullCount, validity } of table.column(0).chunks) {
    if (validity && nullCount > 0) {
      const { span } = validity;
      access.add(span, "read");
      return async (signal) => {
        const bits = await download(table.runtime, span, signal);
        return new RowError(firstRow + firstClearBit(bits), "it is null");
      };
    }
    firstRow += length;
  }
  return undefined;
}

function firstClearBit(bits: Uint8Array): number {
  const at = bits.findIndex((byte) => byte !== 0xff);
  const byte = bits[at] as number;
  return 8 * at + Math.log2(~byte & (byte + 1));
}
