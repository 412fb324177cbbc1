import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { formatBytes } from "#colfeed/base/bytes.js";
import { time } from "#colfeed/base/timing.js";
import { readCsv } from "#colfeed/index.js";
import { buffersOf } from "#colfeed/table/chunks.js";
import { WRITE_SET } from "../sets.js";
import { type Context, figure, printTable } from "./context.js";

const TABLES = [
  ["orders", 1],
  ["orders", 1024],
  ["float", 1024],
  ["reviews", 1024],
  ["wide", 1024],
] as const;

export async function benchTables({ device, runs, scale }: Context): Promise<void> {
  const rows = [["table", "size", "stats", "slice", "contiguous", "toArrow"]];
  for (const [name, mib] of TABLES) {
    const folder = mkdtempSync(join(tmpdir(), "colfeed-bench-"));
    const path = join(folder, "set.csv");
    await WRITE_SET.run({ name, path, mib: Math.ceil(mib * scale) });
    using table = await readCsv(path, { device }).finally(() =>
      rmSync(folder, { recursive: true }),
    );
    const buffers = table.batches.flatMap(({ columns }) => columns.flatMap(buffersOf));
    const ms = async (work: () => unknown): Promise<string> =>
      figure((await time(runs, work)).medianMs);
    rows.push([
      name,
      formatBytes(buffers.reduce((bytes, { byteLength }) => bytes + byteLength, 0)),
      await ms(() => table.stats()),
      await ms(() => table.slice(3, table.numRows - 3)),
      await ms(() => table.contiguous(table.schema.length - 1)),
      await ms(() => table.toArrow()),
    ]);
  }
  await printTable("Tables, in milliseconds", rows);
}
