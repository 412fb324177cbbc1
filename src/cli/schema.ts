import type { Command } from "commander";
import { counted, printable } from "../base/text.js";
import { CsvTable } from "../csv/read.js";
import { type InputFlags, type InputTable, metadataIn, openTable, tableCommand } from "./input.js";
import { printGrid, printJson } from "./terminal.js";

export function addSchema(program: Command): void {
  tableCommand(program, "schema")
    .description("show the dialect, columns and types, and why")
    .option("--json", "as JSON")
    .action(async (path: string, flags: InputFlags & { json?: true }) => {
      await using input = await openTable(path, flags);
      await show(input.table, flags.json);
    });
}

async function show(table: InputTable, asJson = false): Promise<void> {
  const { numRows } = table;
  const csv = table instanceof CsvTable ? table : undefined;
  const columns = table.schema.map((field, index) => ({
    ...field,
    nullCount: table.column(index).nullCount,
    reason: csv?.typeReasons[index],
  }));
  if (asJson) {
    const metadata = metadataIn(table);
    printJson({
      dialect: csv?.dialect,
      metadata: metadata && Object.fromEntries(metadata),
      numRows,
      columns,
    });
    return;
  }
  const shape = `${counted(numRows, "row")}, ${counted(columns.length, "column")}`;
  console.log(`${shape}, ${csv ? `delimiter "${printable(csv.dialect.delimiter)}"` : "Arrow"}\n`);
  const rows = columns.map(({ name, type, nullCount, reason = "" }) => {
    return [printable(name), type, String(nullCount), reason];
  });
  const heading = ["name", "type", "nulls", csv ? "why" : ""];
  await printGrid([heading, ...rows], ["left", "left", "right", "left"]);
}
