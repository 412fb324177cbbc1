// Files with known results: the fixtures, and public data if COLFEED_PUBLIC_DATA names its folder.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "./support/command.js";
import { useDevice } from "./support/device.js";
import { publicData } from "./support/files.js";
import { readReference } from "./support/reference.js";
import { read, reportOf } from "./support/tables.js";

const shared = useDevice();
const filesIn = (folder, ending) => readdirSync(folder).filter((name) => name.endsWith(ending));
const resultFor = (path) => JSON.parse(readFileSync(path.replace(/csv$/, "json"), "utf8"));

const cases = join(root, "test/fixtures/csv-cases");
const FROM_JSON = {
  int64: BigInt,
  uint64: BigInt,
  float64: Number,
  bool: Boolean,
  utf8: String,
  timestamp: (text) => BigInt(Date.parse(text)),
};
/** The rows and columns of each public file, and the options that it needs. */
const REAL_FILES = [
  ["01-airline-safety.csv", 56, 8],
  ["02-ahca_polls.csv", 15, 7, { encoding: "windows-1252" }],
  ["05-drug-use-by-age.csv", 17, 28],
  ["08-fivethirtyeight_partisan_lean_STATES.csv", 51, 2],
  ["09-2024_polls.csv", 1700, 18],
  ["12-airports.csv", 3376, 7],
  ["13-seattle-weather-hourly-normals.csv", 8759, 4],
  ["14-unemployment.tsv", 3218, 2],
  ["16-country-codes.csv", 249, 56],
  ["20-penguins_raw.csv", 344, 17],
  ["29-44211-11i_00.csv", 549, 6],
  ["31-ontime_sample.csv", 9, 109],
];

test.each(filesIn(cases, ".csv"))("%s", async (name) => {
  const path = join(cases, name);
  const { columns, error } = resultFor(path);
  const reading = read({ path }, { device: shared.device });
  if (error) return expect(reading).rejects.toThrow(new RegExp(error));
  const typed = columns.map((column) => ({
    ...column,
    type: column.type.replace("timestamp", "timestamp[ms]"),
    values: column.values.map((value) => (value === null ? null : FROM_JSON[column.type](value))),
  }));
  expect(await reading).toEqual(typed);
});

describe.skipIf(!publicData)("public data", () => {
  test("csv-spectrum gives its stated values", async () => {
    const folder = join(publicData, "csv-spectrum");
    const names = filesIn(folder, ".csv");
    expect(names.length).toBeGreaterThan(0);
    for (const name of names) {
      const path = join(folder, name);
      const columns = await read({ path }, { device: shared.device });
      const rows = columns[0].values.map((_, row) =>
        Object.fromEntries(columns.map(({ name, values }) => [name, String(values[row] ?? "")])),
      );
      expect(rows, name).toEqual(resultFor(path));
    }
  });

  test.each(REAL_FILES)("%s has %i rows of %i columns", async (name, rows, width, options) => {
    const path = join(publicData, "csv", name);
    const { columns, dialect } = await reportOf({ path }, { device: shared.device, ...options });
    expect([columns[0].values.length, columns.length]).toEqual([rows, width]);

    const text = new TextDecoder(options?.encoding).decode(readFileSync(path), { stream: true });
    const skipRows = dialect.skipRows + dialect.headerRows;
    const expected = readReference(Buffer.from(text), {
      ...dialect,
      skipRows,
      header: false,
      columns: [...columns.keys()],
    });
    expect(columns.map(({ type, values }) => ({ type, values }))).toEqual(expected.columns);
  });

  test("every float has its published bits, and every overflow stays text", async () => {
    const folder = join(publicData, "floats");
    const lines = filesIn(folder, ".txt").flatMap((name) =>
      readFileSync(join(folder, name), "utf8").trim().split("\n"),
    );
    // Leading zeros and long whole numbers are text by rule, so they get another spelling.
    const samples = lines.map((line) => {
      const [, , bits, text] = line.split(" ");
      return { bits, text: text.replace(/^0+(?=\d)/, "").replace(/^\d{16,}$/, "$&.0") };
    });
    const finite = samples.filter(({ bits }) => bits !== "7FF0000000000000");
    const overflows = samples
      .filter(({ bits }) => bits === "7FF0000000000000")
      .map(({ text }) => text);
    const options = { device: shared.device };

    const [column] = await read(`x\n${finite.map(({ text }) => text).join("\n")}`, options);
    expect(column.type).toBe("float64");
    const found = new BigUint64Array(Float64Array.from(column.values).buffer);
    expect(found.length).toBeGreaterThan(20_000);
    expect(finite.filter(({ bits }, row) => BigInt(`0x${bits}`) !== found[row])).toEqual([]);

    const columns = await read(`${overflows.map((_, i) => `c${i}`)}\n${overflows}`, options);
    expect(columns.map(({ values }) => values[0])).toEqual(overflows);
  });
});
