import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import type { CsvPlan } from "../csv/split/format.js";
import { addCsvFlags, wholeNumber } from "./csv-flags.js";
import { deviceCommand, type InputFlags, openInput } from "./input.js";
import { progressBar } from "./progress.js";
import { note, printJson } from "./terminal.js";

interface PlanFlags extends InputFlags {
  readonly parts: number;
}

export function addPlan(program: Command): void {
  addCsvFlags(deviceCommand(program, "plan"), "maxRows")
    .description("print the schema of CSV, and byte ranges that can each be read alone, as JSON")
    .argument("<in...>", "one or more CSV files")
    .requiredOption("--parts <count>", "how many ranges", wholeNumber)
    .action(async (paths: string[], flags: PlanFlags) => {
      const plan = await makePlan(paths, flags);
      plan.notes.forEach(note);
      printJson(plan);
    });
}

async function makePlan(paths: readonly string[], flags: PlanFlags): Promise<CsvPlan> {
  if (paths.includes("-")) throw new UsageError("standard input cannot be split");
  await using input = await openInput(paths, flags);
  using bar = await progressBar();
  return await input.plan(flags.parts, { onProgress: bar?.update });
}
