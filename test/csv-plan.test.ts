import { deepStrictEqual } from "node:assert";
import { appendFileSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CsvError, FileError, planCsv, readCsv, UsageError } from "#colfeed/index.js";
import { writeSet } from "../build/bench/sets.js";
import { anyFile, dialectSoup, longFile, mutated, runs } from "./support/arbitraries.js";
import { root } from "./support/command.js";
import { deviceName, isSanitized, useDevice } from "./support/device.js";
import { mixedCsv, scratchFile } from "./support/files.js";
import { batchedOutcomeOf, outcomeOf, read, reportOf } from "./support/tables.js";

const shared = useDevice();
const plan = (input, options) => planCsv(input, { device: shared.device, ...options });
const readPart = (input, made, part, more) =>
  readCsv(input, { device: shared.device, plan: made, part, ...more });
const asInput = (input) => (typeof input === "string" ? { path: input } : input);

/** What the parts say together, in the form of `reportOf`. The plan goes through JSON. */
async function joinedReport(input, options, chunkBytes) {
  const made = JSON.parse(JSON.stringify(await plan(input, options)));
  expect(made.parts).toHaveLength(options.parts);
  const reports = [];
  for (const [part, { start, numRows }] of made.parts.entries()) {
    expect(start).toBe(made.parts[part - 1]?.end ?? start);
    const more = { device: shared.device, plan: made, part, chunkBytes };
    reports.push(await reportOf(asInput(input), more));
    expect(reports[part].columns?.[0].values.length ?? reports[part].error).toBe(numRows);
  }
  const columns = made.schema.map((field, at) => {
    for (const report of reports) expect(report.columns[at]).toMatchObject(field);
    return { ...field, values: reports.flatMap((report) => report.columns[at].values) };
  });
  const skippedRows = reports.reduce((sum, report) => sum + report.skippedRows, 0);
  expect(made).toMatchObject({ skippedRows, numRows: columns[0].values.length });
  return { columns, skippedRows, dialect: made.dialect, typeReasons: reports[0].typeReasons };
}

function asRefusal(error) {
  if (error instanceof CsvError || error instanceof UsageError) return { error: error.message };
  throw error;
}

async function expectPartsToJoin(input, options, parts, chunkBytes) {
  const { notes, ...whole } = await reportOf(asInput(input), {
    ...options,
    device: shared.device,
  }).catch(asRefusal);
  const joined = await joinedReport(input, { ...options, parts, chunkBytes }, chunkBytes).catch(
    asRefusal,
  );
  deepStrictEqual(joined, whole);
}

describe("the parts joined equal the whole read", () => {
  const chunks = (min, max) => fc.option(fc.integer({ min, max }), { nil: undefined, freq: 2 });
  const optionsOf = ({ options: { maxRows, ...options } }, isDetected) =>
    isDetected ? {} : options;

  test.each([
    ["small files", anyFile(16), chunks(1, 200), 250],
    ["files of many rows", anyFile(300), chunks(2000, 40_000), 20],
    ["files that change after their first rows", longFile, chunks(2000, 40_000), 40],
    ["mutated files", mutated(anyFile(10)), chunks(1, 200), 250],
    ["special characters in any order", dialectSoup, chunks(1, 30), 250],
  ])("for %s", async (_name, files, chunkSizes, count) => {
    const counts = fc.integer({ min: 1, max: 12 });
    const check = (file, isDetected, parts, chunkBytes) =>
      expectPartsToJoin(file.bytes, optionsOf(file, isDetected), parts, chunkBytes);
    await fc.assert(fc.property(files, fc.boolean(), counts, chunkSizes, check), runs(count));
  });

  test("for lists of files, some of them gzip", async () => {
    const file = fc.record({ text: anyFile(8), isGzip: fc.boolean() });
    const check = (files, parts) => {
      const inputs = files.map(({ text, isGzip }) => (isGzip ? gzipSync(text.bytes) : text.bytes));
      return expectPartsToJoin(inputs, { badRows: "skip" }, parts);
    };
    const lists = fc.array(file, { minLength: 2, maxLength: 4 });
    await fc.assert(fc.property(lists, fc.integer({ min: 1, max: 9 }), check), runs(120));
  });

  test.each([
    ["nulls in one column", "a\n1\n\n\n2\n\n\n\n3\n\n\n"],
    ["rows of bare separators", "a,b\n,\n1,2\n,\n,\n3,4\n,\n\n,\n5,6\n,\n"],
    ["quoted text that looks like rows", 'a,b\r\n1,"x\r\n2,y\r\n3,""z"""\r\n4,"\r\n"\r\n5,w'],
    ["a decimal comma that one row shows", "a;b\n1.234;x\n2.345;y\n1.234,5;z\n"],
    [
      "a date order that one row shows",
      "a,b\n1/2/2024,1/2/2024\n3/4/2024,3/4/2024\n1/13/2024,13/1/2024\n",
    ],
    ["a header alone", "a,b\n"],
  ])("with a cut at every byte of %s", async (_name, text) => {
    await expectPartsToJoin(Buffer.from(text), {}, text.length + 3);
  });

  test.skipIf(isSanitized)("for the reviews set", async () => {
    const path = scratchFile("");
    writeSet({ name: "reviews", path, mib: deviceName === "warps" ? 1 : 24 });
    for (const parts of [2, 7, 61]) await expectPartsToJoin(path, {}, parts);
  });
});

test("parts are even, start on a record and know their line", async () => {
  const text = `Exported today\n\n${mixedCsv(8000)}`;
  const { parts, numRows } = await plan(scratchFile(text), { parts: 7, chunkBytes: 100_000 });
  let row = 0;
  for (const { start, end, firstLine, numRows } of parts) {
    expect(text.startsWith(`\n${row},`, start - 1)).toBe(true);
    expect(firstLine).toBe(text.slice(0, start).split("\n").length);
    expect(Math.abs(end - start - text.length / 7)).toBeLessThan(100);
    row += numRows;
  }
  expect([row, numRows, parts.at(-1).end]).toEqual([8000, 8000, text.length]);
});

test("a part is read in batches, by column, up to a row, and with its own progress", async () => {
  const path = scratchFile(mixedCsv(3000));
  const made = await plan(path, { parts: 3 });
  const options = { device: shared.device, plan: made, part: 1, chunkBytes: 9000 };
  expect(await batchedOutcomeOf({ path }, options)).toEqual(await outcomeOf({ path }, options));

  const first = made.parts[0].numRows;
  expect(await read({ path }, { ...options, columns: ["share", 0], maxRows: 2 })).toEqual([
    { name: "share", type: "float64", values: [first / 8, (first + 1) / 8] },
    { name: "id", type: "int64", values: [BigInt(first), BigInt(first + 1)] },
  ]);

  const seen = [];
  await read({ path }, { ...options, onProgress: (progress) => seen.push(progress) });
  const totalBytes = made.parts[1].end - made.parts[1].start;
  expect(seen[0].doneBytes).toBeLessThanOrEqual(9000);
  expect(seen.at(-1)).toEqual({ doneBytes: totalBytes, totalBytes });
});

test("the plan has a note on a value that made a column text late", async () => {
  const rows = Array.from({ length: 9000 }, (_, row) => `${row === 8000 ? "oops" : row},x\n`);
  const path = scratchFile(`a,b\n${rows.join("")}`);
  const { notes } = await plan(path, { parts: 2, chunkBytes: 4000 });
  expect(notes).toEqual([`${path}: line 8002: column "a" is text: 1 value is not numeric: oops`]);
});

test("files that cannot be split are dealt out whole, with a note", async () => {
  const inputs = [101, 100, 100].map((rows) => gzipSync(mixedCsv(rows)));
  const { parts, notes } = await plan(inputs, { parts: 3 });
  expect(parts.map(({ numRows }) => numRows)).toEqual([101, 100, 100]);
  expect(notes).toEqual([expect.stringMatching(/goes whole into one part.*2 other files/)]);
});

describe("a file that has changed", () => {
  const TIME = 1_700_000_000;
  /** Edits the text, and sets the modification time back. */
  const secretly = (edit) => (path) => {
    writeFileSync(path, edit(readFileSync(path, "utf8")));
    utimesSync(path, TIME, TIME);
  };
  const plannedFile = async () => {
    const path = scratchFile(mixedCsv(9000));
    utimesSync(path, TIME, TIME);
    return [path, await plan(path, { parts: 3 })];
  };
  const middleRow = '4500,562.5,2024-03-10,"say ""4500"",\nplease",true\n';

  test.each([
    ["size differs", (path) => appendFileSync(path, "\n")],
    ["modification time differs", (path) => utimesSync(path, TIME, TIME + 1)],
    ["contents differ", secretly((text) => text.replace("\n1,", "\n7,"))],
    ["contents differ", secretly((text) => text.replace("\n8999,", "\n7999,"))],
    [
      "another number of rows",
      secretly((text) => text.replace(middleRow, "\n".repeat(middleRow.length))),
    ],
  ])("is refused: %s", async (sign, change) => {
    const [path, made] = await plannedFile();
    change(path);
    const error = await readPart(path, made, 1).catch((error) => error);
    expect(error).toBeInstanceOf(FileError);
    expect(error.message).toMatch(RegExp(`has changed since the plan was made.*${sign}`));
  });

  test("unseen, gives an error with its true line in that part, and the others read only theirs", async () => {
    const [path, made] = await plannedFile();
    secretly((text) => text.replace("\n4500,", "\n45.5,"))(path);
    await expect(readPart(path, made, 1)).rejects.toMatchObject({ line: 9002, column: 1 });
    for (const part of [0, 2]) (await readPart(path, made, part)).dispose();
  });

  test("is not a copy that kept its time", async () => {
    const [path, made] = await plannedFile();
    const copy = scratchFile(readFileSync(path));
    utimesSync(copy, TIME, statSync(path).mtime);
    using table = await readPart(copy, made, 2);
    expect(table.numRows).toBe(made.parts[2].numRows);
  });
});

test("a plan of version 1 is read", async () => {
  const stored = JSON.parse(readFileSync(`${root}test/fixtures/plan-v1.json`, "utf8"));
  const text = 'Export\nday;km;note\n1/2/2024;1.250;"a\nb"\n3/4/2024;?;\n1/13/2024;2,5;c\n';
  expect(await read(text, { device: shared.device, plan: stored, part: 0 })).toEqual([
    { name: "km", type: "float64", values: [1250] },
    { name: "day", type: "date32", values: [Date.UTC(2024, 0, 2) / 86_400_000] },
  ]);
});

describe("wrong calls", () => {
  const bytes = Buffer.from("a,b\n1,x\n2,y\n");

  test.each([
    [{ parts: 0 }, /parts must be a whole number, from 1 to 100000/],
    [{}, /parts must be/],
    [{ parts: 2, maxRows: 1 }, /unknown option "maxRows"/],
  ])("to planCsv: %j", async (options, message) => {
    await expect(plan(bytes, options)).rejects.toThrow(message);
  });

  test("to planCsv: a stream", async () => {
    await expect(plan(Readable.from([bytes]), { parts: 2 })).rejects.toThrow(/cannot be split/);
  });

  test.each([
    [{ part: 2 }, /part must be a whole number, from 0 to 1, not 2/],
    [{ part: undefined }, /plan and part go together/],
    [{ delimiter: ";" }, /give the option delimiter when the plan is made/],
    [{ columns: ["c"] }, /there is no column "c"/],
    [{ plan: "plan.json" }, /a plan is what planCsv or colfeed plan gives/],
    [{ plan: { version: 2 } }, /version 2, and this colfeed reads 1/],
  ])("to readCsv: %j", async (options, message) => {
    const made = await plan(bytes, { parts: 2 });
    await expect(readPart(bytes, made, 0, options)).rejects.toThrow(message);
  });

  test("a column that was renamed in the plan is not read as nulls", async () => {
    const made = await plan(bytes, { parts: 1, columns: ["b"] });
    const renamed = { ...made, schema: [{ name: "c", type: "utf8" }] };
    await expect(readPart(bytes, renamed, 0)).rejects.toThrow(/no file has the column "c"/);
  });

  test("a damaged plan gives the same rows or a named error", async () => {
    const made = await plan([bytes, Buffer.from("b;c\nz;1,5\n")], { parts: 1, decimal: "," });
    const inputs = [bytes, Buffer.from("b;c\nz;1,5\n")];
    const pathsIn = (value, path = []) =>
      Object(value) === value
        ? [path, ...Object.keys(value).flatMap((key) => pathsIn(value[key], [...path, key]))]
        : [path];
    for (const path of pathsIn(made).slice(1)) {
      for (const wrong of [undefined, null, -1, 2 ** 40, "x", [], {}, [null]]) {
        const damaged = structuredClone(made);
        path.slice(0, -1).reduce((value, key) => value[key], damaged)[path.at(-1)] = wrong;
        const outcome = await readPart(inputs, damaged, 0).then(
          (table) => {
            table.dispose();
            return String(table.numRows);
          },
          (error) => error.name,
        );
        expect(outcome, `${path} = ${wrong}`).toMatch(/^(3|UsageError|FileError|CsvError)$/);
      }
    }
  });
});
