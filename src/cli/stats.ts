import type { Command } from "commander";
import { excerpt } from "../base/text.js";
import type { DataType } from "../table/data-type.js";
import type { ColumnStats } from "../table/stats.js";
import type { Value } from "../table/values.js";
import { cellText, specialText } from "./cells.js";
import { type InputFlags, openInput, TABLE_INPUTS, tableCommand, withNotes } from "./input.js";
import { printGrid, printJson } from "./terminal.js";

export function addStats(program: Command): void {
  tableCommand(program, "stats")
    .description("show the count, nulls, min, max and mean of each column")
    .argument("<in...>", TABLE_INPUTS)
    .option("--json", "as JSON")
    .action(async (paths: string[], flags: InputFlags & { json?: true }) => {
      await using input = await openInput(paths, flags);
      const table = withNotes(await input.table());
      const stats = await table.stats();
      if (flags.json) printJson({ numRows: table.numRows, columns: stats.map(forJson) });
      else await show(stats);
    });
}

function forJson({ min, max, mean, ...counts }: ColumnStats): object {
  const { type } = counts;
  return {
    ...counts,
    min: jsonValue(type, min),
    max: jsonValue(type, max),
    mean: jsonValue(type, mean),
  };
}

/** What a JSON number cannot hold exactly, or at all, becomes a string. */
function jsonValue(type: DataType, value: Value | null): unknown {
  const text = value === null ? undefined : specialText(type, value);
  if (text !== undefined) return text;
  if (typeof value === "bigint") {
    return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  }
  return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
}

const MEAN_DIGITS = 12;

/** Only digits after the point are rounded away. */
function meanText(mean: number): string {
  return String(Math.abs(mean) < 10 ** MEAN_DIGITS ? Number(mean.toPrecision(MEAN_DIGITS)) : mean);
}

async function show(stats: readonly ColumnStats[]): Promise<void> {
  const rows = stats.map(({ name, type, count, nullCount, min, max, mean }) => [
    ...[excerpt(name), type, String(count), String(nullCount)],
    ...[min, max].map((value) => (value === null ? "-" : cellText(type, value))),
    mean === null ? "-" : meanText(mean),
  ]);
  await printGrid(
    [["name", "type", "count", "nulls", "min", "max", "mean"], ...rows],
    ["left", "left", "right", "right", "right", "right", "right"],
  );
}
