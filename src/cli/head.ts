import type { Command } from "commander";
import { excerpt } from "../base/text.js";
import type { Table } from "../table/table.js";
import { csvCommand, type InputFlags, openTable, wholeNumber } from "./input.js";
import { cellText, printGrid } from "./terminal.js";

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
  const { schema } = table;
  using first = await table.slice(0, Math.min(count, table.numRows));
  const onHost = await first.toArrow();
  const columns = schema.map((_, column) => onHost.getChildAt(column));
  const rows = Array.from({ length: first.numRows }, (_, row) =>
    schema.map(({ type }, column) => cellText(type, columns[column]?.get(row))),
  );
  await printGrid(
    [schema.map(({ name }) => excerpt(name)), schema.map(({ type }) => type), ...rows],
    schema.map(({ type }) => (type === "utf8" ? "left" : "right")),
  );
}
