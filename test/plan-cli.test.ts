import { execFileSync, spawn } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { tableFromIPC } from "apache-arrow";
import { expect, test } from "vitest";
import { colfeed } from "./support/command.js";
import { commandDevice } from "./support/device.js";
import { mixedCsv, scratchFile } from "./support/files.js";

const run = (args, options) => colfeed([...args, "--device", commandDevice], options);
const rowsIn = (path) => tableFromIPC(readFileSync(path)).toArray().map(String);

function planned(text, ...flags) {
  const input = scratchFile(text);
  const { status, stdout, stderr } = run(["plan", input, "--parts", "3", ...flags]);
  expect(status).toBe(0);
  writeFileSync(`${input}.json`, stdout);
  return { input, planPath: `${input}.json`, stdout, stderr };
}

test("the converted parts are the converted file", () => {
  const flags = ["--types", "id=int32", "--columns", "note,id"];
  const { input, planPath, stdout, stderr } = planned(`Export\n${mixedCsv(900)}`, ...flags);
  expect(stderr).toMatch(/^colfeed: .*skipped 1 line above the table.*\n$/);
  expect(JSON.parse(stdout)).toMatchObject({
    version: 1,
    dialect: { delimiter: ",", skipRows: 1 },
    schema: [
      { name: "note", type: "utf8" },
      { name: "id", type: "int32" },
    ],
    parts: [{ firstLine: 3 }, {}, {}],
  });
  const output = `${input}.arrow`;
  const rows = [planPath, "-", planPath].flatMap((plan, part) => {
    const args = ["convert", input, output, "--plan", plan, "--part", String(part)];
    expect(run(args, { input: plan === "-" ? stdout : "" })).toMatchObject({
      status: 0,
      stderr: "",
    });
    return rowsIn(output);
  });
  run(["convert", input, output, ...flags]);
  expect(rows).toHaveLength(900);
  expect(rows).toEqual(rowsIn(output));
});

test("wrong calls, damaged plans and changed files write nothing", () => {
  const { input, planPath, stdout } = planned("a,b\n1,2\n3,4\n");
  const output = `${input}.arrow`;
  const expectRefusal = (flags, status, message) => {
    const result = run(["convert", input, output, ...flags]);
    expect(result).toMatchObject({ status, stderr: expect.stringMatching(message) });
    expect(existsSync(output)).toBe(false);
  };
  const first = ["--plan", planPath, "--part", "0"];
  expectRefusal(["--plan", planPath], 2, /--plan and --part go together/);
  expectRefusal(["--plan", planPath, "--part", "3"], 2, /from 0 to 2, not 3/);
  expectRefusal([...first, "--no-header"], 2, /when the plan is made/);
  appendFileSync(input, "5,6\n");
  expectRefusal(first, 1, /data\.csv: it has changed since the plan was made/);
  writeFileSync(planPath, stdout.slice(0, 100));
  expectRefusal(first, 1, /data\.csv\.json: it is not JSON/);
  writeFileSync(planPath, stdout.replace('"int64"', '"int65"'));
  expectRefusal(first, 1, /data\.csv\.json: the plan is damaged: column "a": unknown type/);
});

test("a pipe is not planned, however short", () => {
  const fifo = `${scratchFile("")}.pipe`;
  execFileSync("mkfifo", [fifo]);
  spawn("cp", [scratchFile("a\n1\n"), fifo]);
  expect(run(["plan", fifo, "--parts", "2"])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/\.pipe: a stream cannot be split/),
  });
});

test.each([
  [["-", "--parts", "2"], /standard input cannot be split/],
  [["a.csv"], /--parts/],
  [["a.csv", "--parts", "2", "--max-rows", "1"], /unknown option '--max-rows'/],
])("plan %j is a wrong call", (args, message) => {
  expect(run(["plan", ...args])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(message),
  });
});
