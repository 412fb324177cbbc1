// Times toRows and fromRows. See docs/performance.md.
import { deepStrictEqual } from "node:assert";
import { Command } from "commander";
import { GiB } from "#colfeed/base/bytes.js";
import { gigabytesPerSecond, time } from "#colfeed/base/timing.js";
import { fromRows, openDevice, type Table, toRows } from "#colfeed/index.js";
import { ROW_FORMATS } from "#colfeed/rows/encodings.js";
import { buffersOf } from "#colfeed/table/chunks.js";
import { chooseParts } from "../parts.js";
import { figure, printTable } from "../runtime/context.js";
import { OTHER_SHAPES, type Shape, TARGET_SHAPES, tableOf } from "./shapes.js";

/** The floor of the targets: an H100's device copy, counting bytes read and written. */
const H100_GB_PER_SECOND = 3000;
/** A call's JavaScript takes hundreds of calls to be optimized. */
const WARM_UP_MS = 250;

const { parts, deviceName, runs, scale } = chooseParts(new Command("npm run bench:rows --"), {
  targets: TARGET_SHAPES,
  others: OTHER_SHAPES,
});
await using device = await openDevice(deviceName);

async function copyRate(): Promise<number> {
  using from = device.allocate(Math.ceil(GiB * scale));
  using to = device.allocate(from.byteLength);
  await from.fill(1);
  return gigabytesPerSecond(2 * from.byteLength, await time(runs, () => device.copy(to, from)));
}

const rate = await copyRate();
const floorRate = device.kind === "cuda" ? Math.max(rate, H100_GB_PER_SECOND) : rate;

async function millisecondsOf(work: () => Promise<Disposable>): Promise<number> {
  const end = performance.now() + WARM_UP_MS * scale;
  while (performance.now() < end) (await work())[Symbol.dispose]();
  return (await time(runs, work)).medianMs;
}

async function summaryOf(table: Table): Promise<unknown> {
  return (await table.stats()).map(({ mean, ...exact }) => exact);
}

async function measure(shape: Shape): Promise<string[][]> {
  using table = await tableOf(device, shape);
  const buffers = table.batches.flatMap(({ columns }) => columns.flatMap(buffersOf));
  const columnBytes = buffers.reduce((bytes, { byteLength }) => bytes + byteLength, 0);
  const lines: string[][] = [];
  for (const format of ROW_FORMATS) {
    const toMs = await millisecondsOf(() => toRows(table, { format }));
    using rows = await toRows(table, { format });
    const fromMs = await millisecondsOf(() => fromRows(rows));
    using back = await fromRows(rows);
    deepStrictEqual(await summaryOf(back), await summaryOf(table));
    const megabytes = (columnBytes + rows.byteLength) / 1e6;
    const floorMs = megabytes / floorRate;
    const times = [toMs, fromMs].flatMap((ms) => [
      figure(ms),
      `${Math.round((100 * floorMs) / ms)}%`,
    ]);
    lines.push([
      shape.name,
      String(shape.rows),
      format,
      figure(megabytes),
      figure(floorMs),
      ...times,
    ]);
  }
  return lines;
}

console.log(`${device.model}: a copy moves ${figure(rate)} GB/s; medians of ${runs}`);
for (const shapes of parts) {
  const lines = [["table", "rows", "format", "MB", "floor", "toRows", "", "fromRows", ""]];
  for (const shape of shapes) {
    lines.push(...(await measure({ ...shape, rows: Math.ceil(shape.rows * scale) })));
    device.trim();
  }
  await printTable(`Milliseconds, and the share of ${figure(floorRate)} GB/s`, lines);
}
