// What it costs when the last row changes the types that all the others had.
import { strictEqual } from "node:assert";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { time } from "#colfeed/base/timing.js";
import { printGrid } from "#colfeed/cli/terminal.js";
import { type DataType, type Device, readCsv } from "#colfeed/index.js";

/** The last row's first cell and its others, and the type that the first column then has. */
const CHANGES: Record<string, readonly [string, string, DataType]> = {
  nothing: ["1", "1", "int64"],
  "one column to float64": ["2.5", "1", "float64"],
  "one column to text": ["x", "1", "utf8"],
  "every column to text": ["x", "x", "utf8"],
};

/** `integral` is the path of a file of integer columns. */
export async function timeLateChanges(
  device: Device,
  integral: string,
  scratch: string,
  runs: number,
): Promise<void> {
  const clean = readFileSync(integral);
  const names = clean.toString("latin1", 0, clean.indexOf("\n")).split(",");
  const path = join(scratch, "late-change.csv");
  const rows = [["the last row changes", "on device, ms", "from file, ms"]];
  for (const [change, [first, other, type]] of Object.entries(CHANGES)) {
    const lastRow = names.map((_, column) => (column === 0 ? first : other)).join(",");
    const bytes = Buffer.concat([clean, Buffer.from(lastRow)]);
    writeFileSync(path, bytes);
    using buffer = await device.upload(bytes);
    const row = [change];
    for (const input of [buffer, path]) {
      const { medianMs } = await time(runs, () => readCsv(input, { device }));
      row.push(medianMs.toFixed(1));
      using table = await readCsv(input, { device });
      strictEqual(table.schema[0]?.type, type);
    }
    rows.push(row);
  }
  await printGrid(rows, ["left", "right", "right"]);
}
