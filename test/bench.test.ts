import { dirname } from "node:path";
import { expect, test } from "vitest";
import { root, run } from "./support/command.js";
import { commandDevice, isSanitized } from "./support/device.js";
import { mixedCsv, scratchFile } from "./support/files.js";

const bench = (...args) =>
  run(process.execPath, [
    `${root}build/bench/main.js`,
    "--device",
    commandDevice,
    "--runs",
    "1",
    ...args,
  ]);

test.skipIf(isSanitized)("the benchmark makes and checks every set", () => {
  const { status, stdout } = bench("--mib", "1");
  expect(status).toBe(0);
  expect(stdout).toMatch(/^integral .*^reviews .*^wide .*Every result matches/ms);
});

test.skipIf(isSanitized)("the benchmark takes a folder", () => {
  const { status, stdout } = bench("--dir", dirname(scratchFile(mixedCsv(100), "own.csv")));
  expect(status).toBe(0);
  expect(stdout).toMatch(/^own .*Every result matches/ms);
});

test.skipIf(isSanitized)("the runtime's benchmark runs and checks every part", () => {
  const args = ["--device", commandDevice, "--runs", "1", "--shrink", "512"];
  const { status, stdout } = run(process.execPath, [`${root}build/bench/runtime/main.js`, ...args]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/^Allocate .*^Ordinary .*^Scattered .*pipelines .*^threshold .*^wide /ms);
});

test.skipIf(isSanitized)("the file benchmark runs and checks every part", () => {
  const args = ["--device", commandDevice, "--runs", "1", "--shrink", "512"];
  const { status, stdout } = run(process.execPath, [`${root}build/bench/files/main.js`, ...args]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/^Scattered .*^One cached .*^A write .*^With a cold /ms);
});

test.skipIf(isSanitized)("the row benchmark runs and checks every shape", () => {
  const args = ["--device", commandDevice, "--runs", "1", "--shrink", "512"];
  const { status, stdout } = run(process.execPath, [`${root}build/bench/rows/main.js`, ...args]);
  expect(status).toBe(0);
  expect(stdout).toMatch(
    /^212 columns .*^5,000 columns .*^strings to 10 MB .*^colfeed from-rows /ms,
  );
});
