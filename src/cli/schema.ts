import type { Command } from "commander";
import { counted, printable } from "../base/text.js";
import type { Dialect } from "../csv/options.js";
import type { CsvTable } from "../csv/table.js";
import type { Table } from "../table/table.js";
import type { Field } from "../table/types.js";
import {
  type InputFlags,
  metadataIn,
  openInput,
  TABLE_INPUTS,
  type TableInput,
  tableCommand,
} from "./input.js";
import { printGrid, printJson } from "./terminal.js";

interface Description {
  readonly dialect?: Dialect;
  readonly metadata?: Record<string, string>;
  readonly numRows: number;
  readonly columns: readonly (Field & { nullCount: number; reason?: string })[];
  readonly skippedRows?: number;
  readonly notes?: readonly string[];
}

export function addSchema(program: Command): void {
  tableCommand(program, "schema")
    .description("show the dialect, columns and types, and why")
    .argument("<in...>", TABLE_INPUTS)
    .option("--json", "as JSON")
    .action(async (paths: string[], flags: InputFlags & { json?: true }) => {
      await using input = await openInput(paths, flags);
      const description = await (input.isArrow ? describeArrow : describeCsv)(input);
      if (flags.json) printJson(description);
      else await show(description);
    });
}

function columnsOf(table: Table): Description["columns"] {
  return table.schema.map((field, at) => ({ ...field, nullCount: table.column(at).nullCount }));
}

async function describeArrow(input: TableInput): Promise<Description> {
  const table = await input.table();
  const metadata = Object.fromEntries(metadataIn(table) ?? []);
  return { metadata, numRows: table.numRows, columns: columnsOf(table) };
}

/** A batch at a time, so that a file of any size can be described. */
async function describeCsv(input: TableInput): Promise<Description> {
  await using batches = input.batches();
  let last: CsvTable | undefined;
  let columns: Description["columns"] = [];
  let numRows = 0;
  for await (const batch of batches) {
    using _freed = batch;
    columns = columnsOf(batch).map((column, at) => ({
      ...column,
      nullCount: column.nullCount + (columns[at]?.nullCount ?? 0),
      reason: batch.typeReasons[at],
    }));
    numRows += batch.numRows;
    last = batch;
  }
  const { skippedRows, notes } = batches;
  return { dialect: last?.dialect, numRows, columns, skippedRows, notes };
}

function describeDialect({ delimiter, skipSpaces, skipRows, header }: Dialect): string {
  const spaces = skipSpaces ? " and spaces" : "";
  const start = `${header ? "header on" : "no header, rows from"} line ${skipRows + 1}`;
  return `delimiter "${printable(delimiter)}"${spaces}, ${start}`;
}

async function show({ dialect, numRows, columns, notes = [] }: Description): Promise<void> {
  const shape = `${counted(numRows, "row")}, ${counted(columns.length, "column")}`;
  console.log(`${shape}, ${dialect ? describeDialect(dialect) : "Arrow"}\n`);
  const rows = columns.map(({ name, type, nullCount, reason = "" }) => {
    return [printable(name), type, String(nullCount), reason];
  });
  const heading = ["name", "type", "nulls", dialect ? "why" : ""];
  await printGrid([heading, ...rows], ["left", "left", "right", "left"]);
  if (notes.length > 0) console.log(`\n${notes.join("\n")}`);
}
