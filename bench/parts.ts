// The command line of a benchmark that has several parts.
import type { Command } from "commander";
import { wholeNumber } from "#colfeed/cli/csv-flags.js";
import { deviceOption } from "#colfeed/cli/input.js";
import type { DeviceName } from "#colfeed/index.js";

export interface Choice<Part> {
  readonly parts: Part[];
  readonly deviceName: DeviceName;
  readonly runs: number;
  /** 1 for the documented sizes, and less for a quick look. */
  readonly scale: number;
}

export function chooseParts<Part>(command: Command, all: Record<string, Part>): Choice<Part> {
  command
    .argument("[parts...]", `which to run (default: all of ${Object.keys(all).join(", ")})`)
    .addOption(deviceOption())
    .option("--runs <count>", "timed runs of each", wholeNumber, 11)
    .option("--shrink <times>", "make the work this many times smaller", wholeNumber, 1)
    .parse();
  const flags = command.opts<{ device: DeviceName; runs: number; shrink: number }>();
  const names = command.args.length > 0 ? command.args : Object.keys(all);
  return {
    parts: names.map((name) => all[name] ?? command.error(`there is no part "${name}"`)),
    deviceName: flags.device,
    runs: flags.runs,
    scale: 1 / Math.max(1, flags.shrink),
  };
}
