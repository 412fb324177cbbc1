// Times openFile's reads and writes. See docs/performance.md.
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { GiB, MiB, roundUp } from "#colfeed/base/bytes.js";
import { deviceOption, wholeNumber } from "#colfeed/cli/input.js";
import { type DeviceName, openDevice } from "#colfeed/index.js";
import { measureLink } from "#colfeed/io/rates.js";
import { figure } from "../runtime/context.js";
import { benchCold } from "./cold.js";
import { benchRanges } from "./ranges.js";
import { type Context, Sample } from "./sample.js";
import { benchReads, benchWrites } from "./whole.js";

/** The last one empties the cache. */
const PARTS: Record<string, (context: Context) => Promise<void>> = {
  ranges: benchRanges,
  reads: benchReads,
  writes: benchWrites,
  cold: benchCold,
};

const command = new Command("npm run bench:files --")
  .argument("[parts...]", `which to run (default: all of ${Object.keys(PARTS).join(", ")})`)
  .addOption(deviceOption())
  .option("--dir <folder>", "where to make the files", tmpdir())
  .option("--runs <count>", "timed runs of each", wholeNumber, 11)
  .option("--shrink <times>", "make the work this many times smaller", wholeNumber, 1)
  .parse();
const flags = command.opts<{ device: DeviceName; dir: string; runs: number; shrink: number }>();
const names = command.args.length > 0 ? command.args : Object.keys(PARTS);
const parts = names.map((name) => PARTS[name] ?? command.error(`there is no part "${name}"`));
const { runs } = flags;
const scale = 1 / Math.max(1, flags.shrink);

await using device = await openDevice(flags.device);
await using gauge = await openDevice(flags.device);
const { upload: link } = await measureLink(gauge, roundUp(512 * MiB * scale, MiB), runs);
await gauge.dispose();
console.log(`${device.model}, ${device.threads} threads, link ${figure(link)} GB/s`);
const path = join(flags.dir, `colfeed-bench-${process.pid}`);
using sample = new Sample(path, roundUp(4 * GiB * scale, 4 * MiB));
for (const part of parts) {
  await part({ device, sample, runs, scale, link });
  device.trim();
}
