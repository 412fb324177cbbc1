import type { Data } from "apache-arrow";
import type { Command } from "commander";
import { excerpt } from "../base/text.js";
import { typeInfo } from "../table/data-type.js";
import type { Table } from "../table/table.js";
import { valueAt } from "../table/values.js";
import { cellText } from "./cells.js";
import { wholeNumber } from "./csv-flags.js";
import { type InputFlags, openInput, TABLE_INPUTS, tableCommand, withNotes } from "./input.js";
import { printGrid } from "./terminal.js";

/** Types are decided over at least this many rows, and the rest of a long file is not read. */
const TYPED_ROWS = 100_000;

export function addHead(program: Command): void {
  tableCommand(program, "head")
    .description("show the first rows as a table")
    .argument("<in...>", TABLE_INPUTS)
    .option("-n, --rows <count>", "how many", wholeNumber, 10)
    .action(async (paths: string[], flags: InputFlags & { rows: number }) => {
      await using input = await openInput(paths, flags);
      const maxRows = flags.maxRows ?? Math.max(flags.rows, TYPED_ROWS);
      await show(withNotes(await input.table({ maxRows })), flags.rows);
    });
}

async function show(table: Table, count: number): Promise<void> {
  const { schema } = table;
  using first = await table.slice(0, Math.min(count, table.numRows));
  const rows = (await first.toArrow()).batches.flatMap(({ numRows, data }) =>
    Array.from({ length: numRows }, (_, row) =>
      schema.map(({ type }, column) =>
        cellText(type, valueAt(type, data.children[column] as Data, row)),
      ),
    ),
  );
  await printGrid(
    [schema.map(({ name }) => excerpt(name)), schema.map(({ type }) => type), ...rows],
    schema.map(({ type }) => (typeInfo(type).kind === "text" ? "left" : "right")),
  );
}
