// Times the pools, copies, streams and table operations. See docs/performance.md.
import { Command } from "commander";
import { deviceOption, wholeNumber } from "#colfeed/cli/input.js";
import { type DeviceName, openDevice } from "#colfeed/index.js";
import { benchArrays } from "./arrays.js";
import { benchBatch } from "./batch.js";
import { type Context, Driver, internalsOf } from "./context.js";
import { benchPipelines } from "./pipelines.js";
import { benchPools } from "./pools.js";
import { benchSweep } from "./sweep.js";
import { benchTables } from "./tables.js";

const PARTS: Record<string, (context: Context) => Promise<void>> = {
  pools: benchPools,
  arrays: benchArrays,
  batch: benchBatch,
  pipelines: benchPipelines,
  sweep: benchSweep,
  tables: benchTables,
};

const command = new Command("npm run bench:runtime --")
  .argument("[parts...]", `which to run (default: all of ${Object.keys(PARTS).join(", ")})`)
  .addOption(deviceOption())
  .option("--runs <count>", "timed runs of each", wholeNumber, 11)
  .option("--shrink <times>", "make the work this many times smaller", wholeNumber, 1)
  .parse();
const flags = command.opts<{ device: DeviceName; runs: number; shrink: number }>();
const names = command.args.length > 0 ? command.args : Object.keys(PARTS);
const parts = names.map((name) => PARTS[name] ?? command.error(`there is no part "${name}"`));

await using device = await openDevice(flags.device);
const link = internalsOf(device).backend.links?.upload;
const driver = link && new Driver(link.context);
console.log(`${device.model}, ${device.threads} threads; medians of ${flags.runs} or more`);
for (const part of parts) {
  await part({ device, driver, runs: flags.runs, scale: 1 / Math.max(1, flags.shrink) });
  device.trim();
}
