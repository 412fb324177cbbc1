import type { Command } from "commander";
import { counted, printable } from "../base/text.js";
import type { CsvTable } from "../csv/read.js";
import { csvCommand, type InputFlags, openTable } from "./input.js";
import { printGrid, printJson } from "./terminal.js";

export function addSchema(program: Command): void {
  csvCommand(program, "schema")
    .description("show the dialect, columns and types, and why")
    .option("--json", "as JSON")
    .action(async (path: string, flags: InputFlags & { json?: true }) => {
      await using input = await openTable(path, flags);
      await show(input.table, flags.json);
    });
}

async function show(table: CsvTable, asJson = false): Promise<void> {
  const { dialect, numRows } = table;
  const columns = table.schema.map((field, index) => ({
    ...field,
    nullCount: table.column(index).nullCount,
    reason: table.typeReasons[index] as string,
  }));
  if (asJson) {
    printJson({ dialect, numRows, columns });
    return;
  }
  const shape = `${counted(numRows, "row")}, ${counted(columns.length, "column")}`;
  console.log(`${shape}, delimiter "${printable(dialect.delimiter)}"\n`);
  const rows = columns.map(({ name, type, nullCount, reason }) => {
    return [printable(name), type, String(nullCount), reason];
  });
  await printGrid([["name", "type", "nulls", "why"], ...rows], ["left", "left", "right", "left"]);
}
