// Times openFile's reads and writes. See docs/performance.md.
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { GiB, MiB, roundUp } from "#colfeed/base/bytes.js";
import { openDevice } from "#colfeed/index.js";
import { measureLink } from "#colfeed/io/rates.js";
import { chooseParts } from "../parts.js";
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

const command = new Command("npm run bench:files --").option(
  "--dir <folder>",
  "where to make the files",
  tmpdir(),
);
const { parts, deviceName, runs, scale } = chooseParts(command, PARTS);

await using device = await openDevice(deviceName);
// Another device measures the link, so that the first one's pinned memory is only for files.
await using gauge = await openDevice(deviceName);
const { upload: link } = await measureLink(gauge, roundUp(512 * MiB * scale, MiB), runs);
await gauge.dispose();
console.log(`${device.model}, ${device.threads} threads, link ${figure(link)} GB/s`);
const path = join(command.opts<{ dir: string }>().dir, `colfeed-bench-${process.pid}`);
using sample = new Sample(path, roundUp(4 * GiB * scale, 4 * MiB));
for (const part of parts) {
  await part({ device, sample, runs, scale, link });
  device.trim();
}
