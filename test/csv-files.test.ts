// Files with known results: the fixtures, and public data if COLFEED_PUBLIC_DATA names its folder.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "./support/command.js";
import { useDevice } from "./support/device.js";
import { publicData } from "./support/files.js";
import { readReference } from "./support/reference.js";
import { outcomeOf, read } from "./support/tables.js";

const shared = useDevice();
const filesIn = (folder, ending) => readdirSync(folder).filter((name) => name.endsWith(ending));
const resultFor = (path) => JSON.parse(readFileSync(path.replace(/csv$/, "json"), "utf8"));

const cases = join(root, "test/fixtures/csv-cases");
const FROM_JSON = { int64: BigInt, uint64: BigInt, float64: Number, bool: Boolean, utf8: String };

test.each(filesIn(cases, ".csv"))("%s", async (name) => {
  const path = join(cases, name);
  const { columns, error } = resultFor(path);
  const reading = read({ path }, { device: shared.device });
  if (error) return expect(reading).rejects.toThrow(new RegExp(error));
  const typed = columns.map((column) => ({
    ...column,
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

  test("real files read as the reference reads them", async () => {
    const names = filesIn(join(publicData, "csv"), "sv");
    expect(names.length).toBeGreaterThan(0);
    for (const name of names) {
      const path = join(publicData, "csv", name);
      const delimiter = name.endsWith(".tsv") ? "\t" : ",";
      const outcome = await outcomeOf({ path }, { device: shared.device, delimiter });
      expect(outcome, name).toEqual(readReference(readFileSync(path), delimiter));
    }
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
