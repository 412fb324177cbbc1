import * as fs from "node:fs";
import { join } from "node:path";
import * as arrow from "apache-arrow";
import { describe, expect, test } from "vitest";
import { fixture, fixturePath } from "./support/arrow.js";
import { cli, colfeed, run } from "./support/command.js";
import { commandDevice, isSanitized } from "./support/device.js";
import { scratchFile, scratchFolder } from "./support/files.js";
import { framed, referenceRows } from "./support/row-reference.js";
import { FORMATS } from "./support/rows.js";

const onDevice = (args, options) => colfeed([...args, "--device", commandDevice], options);

/** The standard output of a command that succeeds. */
function outputOf(args, input, env) {
  const { status, stdout, stderr } = onDevice(args, { input, env, encoding: "buffer" });
  expect([status, String(stderr)]).toEqual([0, ""]);
  return stdout;
}

const CSV = "id,name\n1,é\n,bc\n";
const schema = [
  { name: "id", type: "int64" },
  { name: "name", type: "utf8" },
];
const JSON_SCHEMA = JSON.stringify(schema, null, 2);
const sample = {
  types: ["int64", "utf8"],
  rows: [
    [1n, Buffer.from("é")],
    [null, Buffer.from("bc")],
  ],
};
const unsafeRows = referenceRows("unsaferow", sample);
const stream = framed(unsafeRows);

function expectSample(bytes) {
  expect([...arrow.tableFromIPC(bytes)].map((row) => row.toJSON())).toEqual([
    { id: 1n, name: "é" },
    { id: null, name: "bc" },
  ]);
}

function fileOfRows(rows, description) {
  const table = new arrow.Table({ bytes: arrow.vectorFromArray(rows, new arrow.Binary()) });
  if (description) table.schema.metadata.set("colfeed.rows", JSON.stringify(description));
  return arrow.tableToIPC(table, "file");
}

const described = { version: 1, format: "unsaferow", schema };

test.each(FORMATS)("CSV becomes a file of %s, which survives convert, and comes back", (format) => {
  const input = scratchFile(CSV);
  const [rows, back] = [`${input}.arrow`, `${input}.feather`];
  outputOf(["to-rows", input, rows, "--format", format]);
  const stored = arrow.tableFromIPC(fs.readFileSync(rows));
  expect([...stored.getChild("row")].map((row) => Buffer.from(row))).toEqual(
    referenceRows(format, sample),
  );
  expect(JSON.parse(stored.schema.metadata.get("colfeed.rows"))).toEqual({ ...described, format });
  outputOf(["from-rows", "-", back], outputOf(["convert", rows, "-"]));
  expectSample(fs.readFileSync(back));
});

test("Arrow comes back with its types and metadata", () => {
  const input = fixturePath("types.arrow");
  const rows = outputOf(["to-rows", input, "-", "--format", "jcudf"]);
  const back = outputOf(["from-rows", "-", "-"], rows);
  expect(arrow.tableFromIPC(back).schema.metadata).toEqual(new Map([["origin", "pyarrow"]]));
  const head = (path, bytes) => String(outputOf(["head", path], bytes));
  expect(head("-", back)).toBe(head(input));
});

test("a table without rows keeps its columns", () => {
  const rows = outputOf(["to-rows", "-", "-", "--format", "jcudf"], Buffer.from("a,b\n"));
  expect(arrow.tableFromIPC(outputOf(["from-rows", "-", "-"], rows)).schema.names).toEqual([
    "a",
    "b",
  ]);
  expect(outputOf(["to-rows", "-", "-", "--stream"], Buffer.from("a,b\n"))).toHaveLength(0);
  const args = ["from-rows", "-", "-", "--stream", "--schema", scratchFile(JSON_SCHEMA)];
  for (const empty of [Buffer.alloc(0), Buffer.alloc(4, 0xff)]) {
    expect(arrow.tableFromIPC(outputOf(args, empty)).schema.names).toEqual(["id", "name"]);
  }
});

test("--stream writes Spark's framing", () => {
  const output = join(scratchFolder(), "rows.bin");
  outputOf(["to-rows", "-", output, "--stream"], Buffer.from(CSV));
  expect(fs.readFileSync(output)).toEqual(stream);
});

test.skipIf(isSanitized)("a stream of several pieces is written whole, by many workers", () => {
  const text = Buffer.alloc(2 ** 20, "abcdefg");
  const input = scratchFile(`t\n${`${text}\n`.repeat(70)}`);
  const rows = referenceRows("unsaferow", { types: ["utf8"], rows: Array(70).fill([text]) });
  const manyCores = scratchFile(
    'require("os").availableParallelism = () => 13; require("module").syncBuiltinESMExports();',
    "many-cores.cjs",
  );
  const env = { NODE_OPTIONS: `--require ${manyCores}` };
  expect(outputOf(["to-rows", input, "-", "--stream"], undefined, env).equals(framed(rows))).toBe(
    true,
  );
});

describe("--schema", () => {
  const printed = (bytes) => outputOf(["schema", "-", "--json"], bytes);
  test.each([
    ["what schema --json prints", () => printed(Buffer.from(CSV))],
    ["an array, with a BOM and CRLF", () => `\uFEFF${JSON_SCHEMA.replaceAll("\n", "\r\n")}`],
    ["CSV", () => CSV.replace(/,/g, ";"), "--delimiter", ";"],
    ["Arrow", () => outputOf(["convert", "-", "-"], Buffer.from(CSV))],
    ["a file of rows", () => fileOfRows([], described)],
    ["what schema --json prints for a file of rows", () => printed(fileOfRows([], described))],
  ])("may be %s", (_, contents, ...flags) => {
    const file = scratchFile(contents(), "schema");
    expectSample(outputOf(["from-rows", "-", "-", "--stream", "--schema", file, ...flags], stream));
  });

  test("may be CSV that starts with a bracket, on standard input", () => {
    const args = ["from-rows", scratchFile(stream), "-", "--stream", "--schema", "-"];
    const back = outputOf(args, Buffer.from("[id],[name]\n1,a\n"));
    expect(arrow.tableFromIPC(back).schema.names).toEqual(["[id]", "[name]"]);
  });

  test("with --format reads rows that have no metadata", () => {
    const flags = ["--format", "jcudf", "--schema", scratchFile(JSON_SCHEMA)];
    const rows = fileOfRows(referenceRows("jcudf", sample));
    expectSample(outputOf(["from-rows", "-", "-", ...flags], rows));
  });

  test("takes the place of a stored schema", () => {
    const rows = fileOfRows(unsafeRows, { ...described, schema: [{ name: "x", type: "bool" }] });
    expectSample(outputOf(["from-rows", "-", "-", "--schema", scratchFile(JSON_SCHEMA)], rows));
  });
});

const FILES = {
  "a.csv": CSV,
  "rows.bin": stream,
  "cut.bin": stream.subarray(0, -1),
  "rows.arrow": fileOfRows(unsafeRows, described),
  "bare.arrow": fileOfRows(unsafeRows),
  "bad.arrow": fileOfRows([unsafeRows[0], Buffer.alloc(8)], described),
  "new.arrow": fileOfRows(unsafeRows, { ...described, version: 2 }),
  "types.arrow": fixture("types.arrow"),
  "nanos.arrow": arrow.tableToIPC(
    new arrow.Table({
      t: arrow.makeVector({ type: new arrow.DurationNanosecond(), data: BigInt64Array.of(0n, 1n) }),
    }),
  ),
  "s.json": JSON_SCHEMA,
  "cut.json": JSON_SCHEMA.slice(0, -1),
  "utf16.json": Buffer.from(`\uFEFF${JSON_SCHEMA}`, "utf16le"),
  "spark.json": '{"type":"struct","fields":[]}',
  "long.json": '[{"name":"id","type":"long"}]',
  "out.arrow": "old",
};

test.each([
  ["to-rows a.csv out.arrow", 2, "give --format jcudf, --format unsaferow or --stream"],
  ["to-rows a.csv out.arrow --format avro", 2, "Allowed choices are jcudf, unsaferow"],
  ["to-rows a.csv out.bin --stream --format jcudf", 2, "holds only unsaferow"],
  ["to-rows a.csv b.csv --format jcudf", 2, "must end in .arrow"],
  ["to-rows a.csv b.CSV --stream", 2, "Spark's stream is no .csv file"],
  ["to-rows a.csv out.arrow --stream", 2, "Spark's stream is no .arrow file"],
  ["to-rows rows.bin rows.bin --stream", 2, "rows.bin is the input file"],
  ["to-rows types.arrow out.bin --stream", 1, 'types.arrow: column "decimal64": Spark has no'],
  ["to-rows nanos.arrow out.arrow --format unsaferow", 1, 'nanos.arrow: row 1: column "t": the'],
  ["from-rows rows.arrow b.csv", 2, "must end in .arrow"],
  ["from-rows rows.bin types.arrow --stream --schema types.arrow", 2, "is the input file"],
  ["from-rows rows.bin out.arrow --stream", 2, "holds no schema: give --schema"],
  ["from-rows - out.arrow --stream --schema -", 2, "cannot both come from standard input"],
  ["from-rows rows.arrow out.arrow --format jcudf", 2, "rows.arrow holds unsaferow, not jcudf"],
  ["from-rows rows.arrow out.arrow --delimiter ;", 2, "--delimiter is for a CSV file"],
  ["from-rows rows.arrow out.arrow --delimiter ; --schema s.json", 2, "and s.json is JSON"],
  ["from-rows rows.bin out.arrow", 1, "rows.bin: it is not Arrow: if it is Spark's stream, give"],
  ["from-rows rows.arrow out.arrow --stream --schema s.json", 1, "leave out --stream"],
  ["from-rows types.arrow out.arrow", 1, "types.arrow: it is not a file of rows"],
  ["from-rows bare.arrow out.arrow", 1, "its rows: give --format and --schema"],
  ["from-rows bare.arrow out.arrow --schema s.json", 1, "its rows: give --format\n"],
  ["from-rows new.arrow out.arrow", 1, "new.arrow: the metadata colfeed.rows cannot be read"],
  ["from-rows bad.arrow out.arrow", 1, "bad.arrow: row 1: it has the wrong size"],
  ["from-rows cut.bin out.arrow --stream --schema s.json", 1, "cut.bin: row 1: the stream ends"],
  ["from-rows rows.arrow out.arrow --schema gone.json", 1, "gone.json: cannot open"],
  ["from-rows rows.arrow out.arrow --schema cut.json", 1, "cut.json: it is not JSON"],
  ["from-rows rows.arrow out.arrow --schema utf16.json", 1, "utf16.json: it is not JSON in UTF-8"],
  ["from-rows rows.arrow out.arrow --schema spark.json", 1, "spark.json: the schema must be"],
  ["from-rows rows.arrow out.arrow --schema long.json", 1, 'long.json: column "id": unknown type'],
])("%s exits with %i, one line and no change", (command, status, message) => {
  const cwd = scratchFolder();
  for (const [name, contents] of Object.entries(FILES)) fs.writeFileSync(join(cwd, name), contents);
  const result = onDevice(command.split(" "), { cwd });
  expect(result).toMatchObject({ status, stdout: "", stderr: expect.stringContaining(message) });
  expect(result.stderr).toMatch(/^.*\n$/);
  expect(fs.readdirSync(cwd).sort()).toEqual(Object.keys(FILES).sort());
  expect(fs.readFileSync(join(cwd, "out.arrow"), "utf8")).toBe("old");
});

test("a stream is not written to a terminal", () => {
  const asTerminal = ["--import", "data:text/javascript,process.stdout.isTTY = true"];
  const args = [...asTerminal, cli, "to-rows", scratchFile(CSV), "-", "--stream"];
  expect(run(process.execPath, args)).toEqual({
    status: 2,
    stdout: "",
    stderr: "colfeed: the output is binary: redirect or pipe it\n",
  });
});
