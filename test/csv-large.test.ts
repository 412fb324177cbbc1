// Inputs past 32 bits. They take tens of gigabytes, and so run only with COLFEED_TEST_LARGE=1.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RecordBatchReader } from "apache-arrow";
import { describe, expect, test } from "vitest";
import { readCsv } from "#colfeed/index.js";
import { cli } from "./support/command.js";
import { commandDevice, useDevice } from "./support/device.js";
import { mixedCsv, scratchFolder } from "./support/files.js";
import { columnsOf } from "./support/tables.js";

const shared = useDevice();

function repeatedFile(header, text, repeats, last) {
  const path = join(scratchFolder(), "large.csv");
  const [file, block] = [openSync(path, "w"), Buffer.from(text)];
  writeFileSync(file, header);
  for (let i = 0; i < repeats; i++) writeFileSync(file, block);
  writeFileSync(file, last);
  closeSync(file);
  return path;
}

async function lastRowsOf(table, count) {
  using last = await table.slice(table.numRows - count);
  return (await columnsOf(last)).map(({ values }) => values);
}

describe.skipIf(process.env.COLFEED_TEST_LARGE !== "1")("large inputs", () => {
  test("more than 2^32 rows", async () => {
    const rows = 2 ** 32 + 2 ** 25;
    const path = repeatedFile("n\n", "1\n3\n".repeat(2 ** 24), rows / 2 ** 25, "-7\n");
    const { device } = shared;
    using table = await readCsv(path, { device });
    expect(await table.stats()).toMatchObject([
      { type: "int64", count: rows + 1, min: -7n, max: 3n, mean: (2 * rows - 7) / (rows + 1) },
    ]);
    expect(await lastRowsOf(table, 3)).toEqual([[1n, 3n, -7n]]);
    await expect(readCsv(path, { device, types: "uint8" })).rejects.toMatchObject({
      line: rows + 2,
    });
  });

  test("more than 4 GiB of text in one column", async () => {
    const value = `${"é".repeat(400)}"\n${"x".repeat(222)}`;
    const block = `1,"${value.replace('"', '""')}"\n`.repeat(2 ** 16);
    using table = await readCsv(repeatedFile("n,t\n", block, 70, "2,end\n"), {
      device: shared.device,
    });
    const bytes = table.column("t").chunks.reduce((sum, { values }) => sum + values.byteLength, 0);
    expect([table.numRows, bytes]).toEqual([70 * 2 ** 16 + 1, 70 * 2 ** 26 + 3]);
    expect((await table.stats())[1]).toMatchObject({ min: "end", max: value });
    expect(await lastRowsOf(table, 2)).toEqual([
      [1n, 2n],
      [value, "end"],
    ]);
  });

  test("20 GB convert with 1 GiB of device memory", async () => {
    const blockRows = 1e6;
    const [, header, block] = /^(.*\n)([\s\S]*)$/.exec(mixedCsv(blockRows));
    const repeats = Math.ceil(20e9 / block.length);
    const path = repeatedFile(header, block, repeats, "0.5,1,2024-03-15,x,true\n");
    const args = ["convert", path, "-", "--device", commandDevice, "--memory-limit", `${2 ** 30}`];
    const child = spawn(process.execPath, [cli, ...args], { stdio: ["ignore", "pipe", "inherit"] });
    const exit = once(child, "exit");
    let [rows, sum] = [0, 0];
    for await (const batch of await RecordBatchReader.from(child.stdout)) {
      rows += batch.numRows;
      const ids = batch.getChild("id").toArray();
      for (let row = 0; row < ids.length; row++) sum += ids[row];
    }
    expect(await exit).toEqual([0, null]);
    expect([rows, sum]).toEqual([
      repeats * blockRows + 1,
      (repeats * blockRows * (blockRows - 1)) / 2 + 0.5,
    ]);
  });
});
