import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fromArrow, tableFromBuffers } from "#colfeed/index.js";
import { writeWhole } from "#colfeed/io/output.js";
import { encodeIpc } from "#colfeed/table/ipc.js";
import { fixture, fixturePath, readColumns, TYPES } from "./support/arrow.js";
import { cli, colfeed, run } from "./support/command.js";
import { commandDevice, isSanitized, useDevice } from "./support/device.js";
import { scratchFile, scratchFolder } from "./support/files.js";

const shared = useDevice();
const onDevice = (args, options) => colfeed([...args, "--device", commandDevice], options);
const types = fixturePath("types.arrow");

test("head shows each type exactly", () => {
  const rows = onDevice(["head", types]).stdout.split("\n");
  const cells = (row) => rows[2 + row].trim().split(/ +/);
  expect(cells(0)).toEqual([
    ...[
      "true",
      "0.1",
      "+5881580-07-11",
      "+292277026596-12-04T15:30:07",
      "2262-04-11T23:47:16.854775807Z",
    ],
    ...[
      "9223372036854775807",
      "9999999.99",
      "99999999999999999900",
      `${"9".repeat(28)}.9999999999`,
    ],
    ...["é", "é", "é", "é", "ff", "ff", "ff", "null"],
  ]);
  expect(cells(2)).toEqual([
    ...["false", "-0", "1969-12-31", "1969-12-31T23:59:59", "1969-12-31T23:59:59.999999999Z"],
    ...["-1", "-0.01", "-100", "-0.0000000001", "null"],
  ]);
  expect(cells(3).slice(3, 5)).toEqual(["1970-01-01T00:00:00", "1970-01-01T00:00:00.000000000Z"]);
});

test("stats and schema describe Arrow input", () => {
  const { columns } = JSON.parse(onDevice(["stats", types, "--json"]).stdout);
  expect(Object.fromEntries(columns.map((column) => [column.name, column]))).toMatchObject({
    date32: { min: "-5877641-06-24" },
    nanos: { min: "1677-09-21T00:12:43.145224193Z", mean: null },
    duration: { max: "9223372036854775807", mean: -0.25 },
    decimal32: { min: "-9999999.99" },
    binary: { min: "", max: "ff" },
  });
  expect(onDevice(["stats", types]).stdout).toMatch(
    /^decimal32 +decimal32\(9,2\) +4 +1 +-9999999.99 +9999999.99 +-0.0025$/m,
  );
  expect(JSON.parse(onDevice(["schema", types, "--json"]).stdout)).toEqual({
    metadata: { origin: "pyarrow" },
    numRows: 5,
    columns: TYPES.map(({ name, type }) => ({ name, type, nullCount: name === "null" ? 5 : 1 })),
  });
  expect(onDevice(["schema", types]).stdout).toMatch(
    /^5 rows, 17 columns, Arrow\n\nname +type +nulls\n/,
  );
});

test("the contents tell Arrow from CSV, also on standard input and a pipe", async () => {
  const output = join(scratchFolder(), "out.arrows");
  expect(
    onDevice(["convert", scratchFile(fixture("types-lz4.arrow"), "named.csv"), output]).status,
  ).toBe(0);
  expect(await readColumns(output, { device: shared.device })).toEqual(TYPES);
  expect(onDevice(["schema", "-"], { input: fixture("types.arrows") }).stdout).toMatch(
    /^5 rows.*Arrow/,
  );
  const piped = (path) =>
    run("bash", [
      "-c",
      '"$1" "$2" schema <(cat "$3") --device "$4"',
      "bash",
      process.execPath,
      cli,
      path,
      commandDevice,
    ]).stdout;
  expect(piped(types)).toMatch(/^5 rows.*Arrow/);
  for (const header of ["ARROW1", "PAR1"])
    expect(piped(scratchFile(`${header}\n1\n`))).toMatch(/^1 row.*delimiter/);
});

test.each([
  [
    fixture("types.arrow"),
    ["--delimiter", ";"],
    2,
    "--delimiter is for CSV, and <stdin> is an Arrow file",
  ],
  [
    fixture("types.arrows"),
    ["--chunk-bytes", "9"],
    2,
    "--chunk-bytes is for CSV, and <stdin> is an Arrow stream",
  ],
  [
    fixture("types.arrow").subarray(0, 3000),
    [],
    1,
    "<stdin>: it is cut short: its footer is missing",
  ],
  [
    "PAR1\x15\x04",
    [],
    1,
    "<stdin>: it is a Parquet file, which colfeed does not read: save it as Arrow (Feather 2)",
  ],
])("a refusal is one line (%#)", (input, flags, status, message) => {
  expect(onDevice(["head", "-", ...flags], { input })).toEqual({
    status,
    stdout: "",
    stderr: `colfeed: ${message}\n`,
  });
});

test.skipIf(isSanitized)("a column of nearly 2 GiB is written whole, or not at all", async () => {
  const { device } = shared;
  const path = join(scratchFolder(), "large.arrow");
  using values = device.allocate(2 ** 31 - 1);
  await values.fill(7);
  const write = async (size) => {
    using offsets = await device.upload(Int32Array.of(0, size - 3, size));
    using table = await tableFromBuffers([{ name: "x", type: "binary", values, offsets }]);
    const { signal } = new AbortController();
    await writeWhole(path, encodeIpc([table], "file", signal), signal);
  };
  await expect(write(2 ** 31 - 7)).rejects.toThrow(
    'column "x": one batch has too much text to write',
  );
  await write(2 ** 31 - 8);
  values.dispose();
  expect(fs.statSync(path).size).toBeLessThan(2 ** 31 + 1024);
  using table = await fromArrow(path, { device });
  using last = await table.slice(1);
  expect((await last.toArrow()).get(0).x).toEqual(Uint8Array.of(7, 7, 7));
});
