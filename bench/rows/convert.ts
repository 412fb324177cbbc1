// toRows and fromRows on the device, beside the time that its memory allows.
import { deepStrictEqual } from "node:assert";
import { GiB } from "#colfeed/base/bytes.js";
import { time } from "#colfeed/base/timing.js";
import { fromRows, type Table, toRows } from "#colfeed/index.js";
import { ROW_FORMATS } from "#colfeed/rows/encodings.js";
import { buffersOf } from "#colfeed/table/chunks.js";
import { measureDeviceCopy } from "../limits.js";
import { type Context, figure, printTable } from "../runtime/context.js";
import { type Shape, tableOf } from "./shapes.js";

/** The floor of the targets: an H100's device copy, counting bytes read and written. */
const H100_GB_PER_SECOND = 3000;
/** A call's JavaScript takes hundreds of calls to be optimized. */
const WARM_UP_MS = 250;

async function millisecondsOf(
  { runs, scale }: Context,
  work: () => Promise<Disposable>,
): Promise<number> {
  const end = performance.now() + WARM_UP_MS * scale;
  while (performance.now() < end) (await work())[Symbol.dispose]();
  return (await time(runs, work)).medianMs;
}

export async function requireSameStats(actual: Table, expected: Table): Promise<void> {
  const summaryOf = async (table: Table): Promise<unknown> =>
    (await table.stats()).map(({ mean, ...exact }) => exact);
  deepStrictEqual(await summaryOf(actual), await summaryOf(expected));
}

async function measure(context: Context, shape: Shape, floorRate: number): Promise<string[][]> {
  using table = await tableOf(context, shape);
  const buffers = table.batches.flatMap(({ columns }) => columns.flatMap(buffersOf));
  const columnBytes = buffers.reduce((bytes, { byteLength }) => bytes + byteLength, 0);
  const lines: string[][] = [];
  for (const format of ROW_FORMATS) {
    const toMs = await millisecondsOf(context, () => toRows(table, { format }));
    using rows = await toRows(table, { format });
    const fromMs = await millisecondsOf(context, () => fromRows(rows));
    using back = await fromRows(rows);
    await requireSameStats(back, table);
    const megabytes = (columnBytes + rows.byteLength) / 1e6;
    const floorMs = megabytes / floorRate;
    const times = [toMs, fromMs].flatMap((ms) => [
      figure(ms),
      `${Math.round((100 * floorMs) / ms)}%`,
    ]);
    const sizes = [megabytes, floorMs].map(figure);
    lines.push([shape.name, String(table.numRows), format, ...sizes, ...times]);
  }
  return lines;
}

export async function benchShapes(context: Context, shapes: readonly Shape[]): Promise<void> {
  const { device, runs, scale } = context;
  const rate = await measureDeviceCopy(device, Math.ceil(GiB * scale), runs);
  const floorRate = device.kind === "cuda" ? Math.max(rate, H100_GB_PER_SECOND) : rate;
  const lines = [["table", "rows", "format", "MB", "floor", "toRows", "", "fromRows", ""]];
  for (const shape of shapes) {
    lines.push(...(await measure(context, shape, floorRate)));
    device.trim();
  }
  const title = `Milliseconds, and the share of ${figure(floorRate)} GB/s`;
  await printTable(`${title}; a copy moves ${figure(rate)} GB/s`, lines);
}
