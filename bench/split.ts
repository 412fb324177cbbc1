// What a plan costs, and reading its parts one after another.
import { strictEqual } from "node:assert";
import { statSync } from "node:fs";
import { basename } from "node:path";
import { gigabytesPerSecond, time } from "#colfeed/base/timing.js";
import { printGrid } from "#colfeed/cli/terminal.js";
import { type DataType, type Device, planCsv, readCsv } from "#colfeed/index.js";

const PARTS = 8;

export async function timeSplits(
  device: Device,
  files: readonly { path: string; types?: DataType }[],
  runs: number,
): Promise<void> {
  const rows = [["from file", `plan of ${PARTS} parts`, "of 1,000 parts", `the ${PARTS} parts`]];
  for (const { path, types } of files) {
    const planning = (parts: number) => async (): Promise<undefined> =>
      void (await planCsv(path, { device, types, parts }));
    const plan = await planCsv(path, { device, types, parts: PARTS });
    const readParts = async (): Promise<undefined> => {
      let numRows = 0;
      for (let part = 0; part < PARTS; part++) {
        using table = await readCsv(path, { device, plan, part });
        numRows += table.numRows;
      }
      strictEqual(numRows, plan.numRows);
    };
    const row = [basename(path, ".csv")];
    for (const work of [planning(PARTS), planning(1000), readParts]) {
      const timing = await time(Math.ceil(runs / 4), work);
      row.push(gigabytesPerSecond(statSync(path).size, timing).toPrecision(3));
    }
    rows.push(row);
  }
  await printGrid(rows, ["left", "right", "right", "right"]);
}
