// Times the pools, copies, streams and table operations. See docs/performance.md.
import { Command } from "commander";
import { openDevice } from "#colfeed/index.js";
import { chooseParts } from "../parts.js";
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

const { parts, deviceName, runs, scale } = chooseParts(
  new Command("npm run bench:runtime --"),
  PARTS,
);

await using device = await openDevice(deviceName);
const link = internalsOf(device).backend.links?.upload;
const driver = link && new Driver(link.context);
console.log(`${device.model}, ${device.threads} threads; medians of ${runs} or more`);
for (const part of parts) {
  await part({ device, driver, runs, scale });
  device.trim();
}
