import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { tableFromIPC } from "@uwdata/flechette";
import { describe, expect, test, vi } from "vitest";
import { cli, colfeed, root, run } from "./support/command.js";
import { commandDevice, isSanitized } from "./support/device.js";
import { mixedCsv, scratchFile, scratchFolder } from "./support/files.js";

const sample = `${root}examples/trips.csv`;
const onDevice = (args, options) => colfeed([...args, "--device", commandDevice], options);
// Read back by another library than the one that wrote it.
const columnsIn = (bytes) => {
  const table = tableFromIPC(bytes, { useBigInt: true, useDate: true });
  return Object.fromEntries(table.names.map((name) => [name, [...table.getChild(name)]]));
};

const SAMPLE_COLUMNS = {
  trip: [1n, 2n, 3n, 4n, 5n],
  day: [14, 14, 15, 15, 16].map((day) => new Date(`2026-03-${day}`)),
  zone: ["00412", "07730", "58001", "00412", "10115"],
  km: [3.2, 18.75, 0.9, 7.1, 12],
  fare: [12.5, 41.3, null, 19.99, 0.3],
  shared: [false, true, false, true, false],
  note: [
    null,
    "Airport, terminal 2",
    'Said "keep the change"',
    "Café Größe",
    'Two bags,\none 27" screen',
  ],
};

describe("convert", () => {
  test.each([
    ["out.arrow", "ARROW1"],
    ["out.arrows", "\xff\xff\xff\xff"],
  ])("writes %s in several batches", (name, magic) => {
    const output = join(scratchFolder(), name);
    const result = onDevice(["convert", sample, output, "--chunk-bytes", "100"]);
    expect(result).toEqual({ status: 0, stdout: "", stderr: "" });
    const bytes = fs.readFileSync(output);
    expect(bytes.toString("latin1", 0, magic.length)).toBe(magic);
    expect(columnsIn(bytes)).toEqual(SAMPLE_COLUMNS);
    expect(fs.readdirSync(dirname(output))).toEqual([name]);
  });

  test("goes from standard input to standard output", () => {
    const { stdout } = onDevice(["convert", "-", "-"], {
      input: fs.readFileSync(sample),
      encoding: "buffer",
    });
    expect(columnsIn(stdout)).toEqual(SAMPLE_COLUMNS);
  });

  test("types standard input over all its rows, gzip too", () => {
    const input = gzipSync(`n\n${"7\n".repeat(20_000)}0.5\n`);
    const args = ["convert", "-", "-", "--chunk-bytes", "9000"];
    const { n } = columnsIn(onDevice(args, { input, encoding: "buffer" }).stdout);
    expect(n).toEqual([...Array(20_000).fill(7), 0.5]);
  });

  test("joins several files", () => {
    const inputs = [scratchFile("a,b\n1,x\n"), scratchFile("b;a\ny;2,5\n")];
    const { stdout } = onDevice(["convert", ...inputs, "-"], { encoding: "buffer" });
    expect(columnsIn(stdout)).toEqual({ a: [1, 2.5], b: ["x", "y"] });
  });

  test.skipIf(isSanitized)("needs far less memory than its table", () => {
    const input = scratchFile(`a,b\n${"1,2\n".repeat(3e6)}`);
    const args = ["convert", input, `${input}.arrow`, "--memory-limit", "8000000"];
    expect(onDevice(args)).toMatchObject({ status: 0, stderr: "" });
    expect(tableFromIPC(fs.readFileSync(`${input}.arrow`)).numRows).toBe(3e6);
  });

  test.skipIf(isSanitized)("shows a progress bar if standard error is a terminal", () => {
    const asTerminal = "data:text/javascript,process.stderr.isTTY=true";
    const args = ["convert", sample, join(scratchFolder(), "out.arrow"), "--device", commandDevice];
    const { status, stderr } = run(process.execPath, ["--import", asTerminal, cli, ...args]);
    expect([status, stderr]).toEqual([0, expect.stringMatching(/\] 100% of [\d.]+ KiB/)]);
  });

  test("writes a table with no rows", () => {
    const input = scratchFile("a,b\n");
    expect(onDevice(["convert", input, `${input}.arrow`]).status).toBe(0);
    expect(columnsIn(fs.readFileSync(`${input}.arrow`))).toEqual({ a: [], b: [] });
  });

  test("replaces a file through its link, and keeps its permissions", () => {
    const target = scratchFile("old", "target.arrow");
    const link = join(dirname(target), "link.arrow");
    fs.chmodSync(target, 0o600);
    fs.symlinkSync(target, link);
    expect(onDevice(["convert", sample, link]).status).toBe(0);
    expect(fs.lstatSync(link).isSymbolicLink()).toBe(true);
    expect(fs.statSync(target).mode & 0o777).toBe(0o600);
    expect(columnsIn(fs.readFileSync(target))).toEqual(SAMPLE_COLUMNS);
  });

  function expectUntouched(output) {
    expect(fs.readFileSync(output, "utf8")).toBe("old");
    expect(fs.readdirSync(dirname(output))).toEqual(["out.arrow"]);
  }

  test("leaves the old output alone after bad input", () => {
    const output = scratchFile("old", "out.arrow");
    const input = scratchFile("a,b\n1,2,3\n");
    const stderr = `colfeed: ${input}: line 2: the row has 3 fields, but the table has 2 columns (see badRows and skipRows): 1,2,3\n`;
    expect(onDevice(["convert", input, output])).toEqual({ status: 1, stdout: "", stderr });
    expectUntouched(output);
  });

  test.skipIf(isSanitized)("leaves it alone when the write fails half way", () => {
    const output = scratchFile("old", "out.arrow");
    const args = [
      process.execPath,
      cli,
      "convert",
      scratchFile(mixedCsv(50_000)),
      output,
      "--device",
      "cpu",
    ];
    const result = run("sh", ["-c", 'ulimit -f 1000; exec "$@"', "sh", ...args]);
    expect(result).toMatchObject({
      status: 1,
      stderr: `colfeed: ${output}: cannot write: file too large\n`,
    });
    expectUntouched(output);
  });

  test.skipIf(isSanitized)("leaves it alone after Ctrl-C", async () => {
    const output = scratchFile("old", "out.arrow");
    const args = ["convert", scratchFile(mixedCsv(50_000)), output, "--chunk-bytes", "2000"];
    const child = spawn(process.execPath, [cli, ...args, "--device", commandDevice]);
    const folder = dirname(output);
    const sizes = () => fs.readdirSync(folder).map((name) => fs.statSync(join(folder, name)).size);
    await vi.waitUntil(() => Math.max(...sizes()) > "old".length, { timeout: 60_000, interval: 1 });
    child.kill("SIGINT");
    expect(await once(child, "exit")).toEqual([null, "SIGINT"]);
    expectUntouched(output);
  });

  test("writes through a link whose target does not exist yet", () => {
    const link = join(scratchFolder(), "link.arrow");
    fs.symlinkSync("target.arrow", link);
    expect(onDevice(["convert", sample, link]).status).toBe(0);
    expect(columnsIn(fs.readFileSync(join(dirname(link), "target.arrow")))).toEqual(SAMPLE_COLUMNS);
  });

  test.skipIf(isSanitized)("can be stopped while it waits for a pipe", async () => {
    const pipe = join(scratchFolder(), "pipe");
    run("mkfifo", [pipe]);
    const args = ["convert", scratchFile(mixedCsv(50_000)), pipe, "--device", commandDevice];
    const child = spawn(process.execPath, [cli, ...args]);
    const reader = await fs.promises.open(pipe);
    await reader.read(Buffer.alloc(1));
    child.kill("SIGTERM");
    expect(await once(child, "exit")).toEqual([null, "SIGTERM"]);
    await reader.close();
  });

  test.skipIf(isSanitized)("writes 100,000 columns", () => {
    const numbers = Array.from({ length: 100_000 }, (_, column) => column);
    const input = scratchFile(`${numbers.map((column) => `c${column}`)}\n${numbers}\n`);
    expect(onDevice(["convert", input, `${input}.arrow`]).status).toBe(0);
    expect(
      tableFromIPC(fs.readFileSync(`${input}.arrow`))
        .getChild("c99999")
        .at(0),
    ).toBe(99_999);
  });

  test("refuses to write over its input", () => {
    const input = scratchFile("a\n1\n", "data.arrow");
    expect(onDevice(["convert", input, input])).toMatchObject({ status: 2 });
    expect(fs.readFileSync(input, "utf8")).toBe("a\n1\n");
  });
});

test("schema gives types, nulls and reasons", () => {
  const input = scratchFile("a;b\n1;\n2;0.5\n");
  expect(JSON.parse(onDevice(["schema", input, "--json"]).stdout)).toEqual({
    dialect: expect.objectContaining({ delimiter: ";", header: true, skipRows: 0 }),
    notes: [],
    skippedRows: 0,
    numRows: 2,
    columns: [
      { name: "a", type: "int64", nullCount: 0, reason: "whole numbers" },
      { name: "b", type: "float64", nullCount: 1, reason: expect.stringContaining("point") },
    ],
  });
  expect(onDevice(["schema", sample]).stdout).toMatch(/^5 rows, 7 columns.*fare +float64 +1 /s);
});

test("the reader's options are flags, and its notes are shown", () => {
  const input = scratchFile("Prices\n\n1|'a|b'|?|01/02/24\n2|c|1,234|03/04/24\n3\n");
  const flags = [
    ...["--delimiter", "|", "--quote", "'", "--no-header", "--skip-rows", "2"],
    ...["--names", 'id,t,"x, y",day', "--columns", 'day,"x, y"', "--columns", "t"],
    ...["--types", "x, y=decimal(6,1),t=binary", "--null-values", "?", "--thousands", ","],
    ...["--date-format", "%d/%m/%y", "--bad-rows", "skip"],
  ];
  const { stdout, stderr } = onDevice(["head", input, ...flags]);
  expect(
    stdout
      .split("\n")
      .slice(1, 4)
      .map((line) => line.trim().split(/ +/)),
  ).toEqual([
    ["date32", "decimal128(6,1)", "binary"],
    ["2024-02-01", "null", "617c62"],
    ["2024-04-03", "1234.0", "63"],
  ]);
  expect(stderr).toMatch(/^colfeed: .* line 5: skipped 1 row .*\n$/);
  expect(onDevice(["schema", input, ...flags]).stdout).toMatch(/\n\n.* line 5: skipped 1 row/);
});

test("head shows the first rows, and control characters as text", () => {
  const input = scratchFile('n,"t\x07",d\n1,"\x1b[2J\n",2024-02-29\n20,,\n3,x,\n');
  expect(onDevice(["head", input, "-n", "2", "--chunk-bytes", "8"]).stdout.split("\n")).toEqual([
    "    n  t\\u0007               d",
    "int64  utf8             date32",
    "    1  \\u001b[2J\\n  2024-02-29",
    "   20  null               null",
    "",
  ]);
});

test.skipIf(isSanitized)("head shows any number of rows", () => {
  const { stdout } = onDevice(["head", scratchFile(`n\n${"1\n".repeat(200_000)}`), "-n", "999999"]);
  expect(stdout.split("\n")).toHaveLength(200_003);
});

test("stats summarizes each column, as a table or as exact JSON", () => {
  const input = scratchFile(
    'n,x,d,t,e\n9007199254740993,inf,2024-02-29,"b\x1b",\n-1,0.5,,a,\n,2,1999-12-31,a,\n',
  );
  expect(onDevice(["stats", input, "--chunk-bytes", "30"]).stdout.split("\n")).toEqual([
    "name  type     count  nulls         min               max              mean",
    "n     int64        2      1          -1  9007199254740993  4503599627370496",
    "x     float64      3      0         0.5          Infinity          Infinity",
    "d     date32       2      1  1999-12-31        2024-02-29                 -",
    "t     utf8         3      0           a           b\\u001b                 -",
    "e     utf8         0      3           -                 -                 -",
    "",
  ]);
  expect(JSON.parse(onDevice(["stats", input, "--json"]).stdout)).toMatchObject({
    numRows: 3,
    columns: [
      { name: "n", count: 2, nullCount: 1, min: -1, max: "9007199254740993", mean: 2 ** 52 },
      { type: "float64", min: 0.5, max: "Infinity", mean: "Infinity" },
      { min: "1999-12-31", mean: null },
      { min: "a", max: "b\x1b" },
      { count: 0, min: null, max: null },
    ],
  });
});

test("doctor tries the device", () => {
  const { status, stdout } = onDevice(["doctor", "--json"]);
  expect(status).toBe(0);
  expect(JSON.parse(stdout).device).toMatchObject({
    id: expect.stringContaining(commandDevice),
    works: true,
  });
  expect(onDevice(["doctor"]).stdout).toMatch(/^device +.* reads CSV$/m);
});

test.skipIf(isSanitized)(
  "doctor measures a folder and leaves nothing there, and only reads a file",
  () => {
    const folder = scratchFolder();
    const { link, file } = JSON.parse(
      onDevice(["doctor", "--json", "--measure", folder]).stdout,
    ).rates;
    expect(Math.min(link.upload, link.download, file.read, file.write)).toBeGreaterThan(0);
    expect(fs.readdirSync(folder)).toEqual([]);
    const path = scratchFile("precious");
    const { stdout } = onDevice(["doctor", "--measure", path]);
    expect(stdout).toMatch(/^libcufile .*^link .*GB\/s.*^file read .*GB\/s/ms);
    expect([stdout.includes("file write"), fs.readFileSync(path, "utf8")]).toEqual([
      false,
      "precious",
    ]);
  },
);

test.each([
  [["schema", "/no/such.csv"], 1, "/no/such.csv: cannot open: no such file or directory"],
  [["convert", sample, "/no/such/out.arrow"], 1, "out.arrow: cannot write: no such file"],
  [["doctor", "--measure", "/no/such"], 1, "/no/such: cannot measure: no such file"],
  [["schema", sample, "--memory-limit", "1000"], 1, "trips.csv: line 2: out of"],
  [["schema", sample, "--device", "cuda:99"], 1, "cannot use cuda:99: the "],
  [["schema", sample, "--device", "tpu"], 2, 'unknown device "tpu"'],
  [["schema", sample, "--delimiter", "ab"], 2, "delimiter must be one ASCII character"],
  [["head", sample, "-n", "few"], 2, "must be a whole number"],
  [["convert", sample, "other.csv"], 2, "must end in .arrow"],
  [["convert", sample], 2, "missing required argument"],
  [["launch"], 2, "unknown command"],
])("%j exits with %i and one line", (args, status, message) => {
  const result = colfeed(args.includes("--device") ? args : [...args, "--device", commandDevice]);
  expect(result).toMatchObject({ status, stdout: "", stderr: expect.stringContaining(message) });
  expect(result.stderr).toMatch(/^.*\n$/);
});
