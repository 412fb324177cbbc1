import type { Command } from "commander";
import { excerpt } from "../base/text.js";
import type { Table } from "../table/table.js";
import type { DataType } from "../table/types.js";
import { csvCommand, type InputFlags, openTable, wholeNumber } from "./input.js";
import { printGrid } from "./terminal.js";

export function addHead(program: Command): void {
  csvCommand(program, "head")
    .description("show the first rows as a table")
    .option("-n, --rows <count>", "how many", wholeNumber, 10)
    .action(async (path: string, flags: InputFlags & { rows: number }) => {
      await using input = await openTable(path, flags);
      await show(input.table, flags.rows);
    });
}

async function show(table: Table, count: number): Promise<void> {
  const { downloadBatch, toArrowSchema } = await import("../table/arrow.js");
  const { schema } = table;
  const rows: string[][] = [];
  for (const batch of table.batches) {
    if (rows.length === count) break;
    const onHost = await downloadBatch(toArrowSchema(schema), batch, new AbortController().signal);
    const columns = schema.map((_, column) => onHost.getChildAt(column));
    for (let row = 0; row < batch.numRows && rows.length < count; row++) {
      rows.push(schema.map(({ type }, column) => cellText(type, columns[column]?.get(row))));
    }
  }
  await printGrid(
    [schema.map(({ name }) => excerpt(name)), schema.map(({ type }) => type), ...rows],
    schema.map(({ type }) => (type === "utf8" ? "left" : "right")),
  );
}

function cellText(type: DataType, value: unknown): string {
  if (value === null) return "null";
  if (type === "date32") return new Date(value as number).toISOString().slice(0, 10);
  return Object.is(value, -0) ? "-0" : excerpt(String(value));
}
