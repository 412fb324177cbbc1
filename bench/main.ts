// Times readCsv through each kind of input, beside the host's limits. See docs/performance.md.
import { deepStrictEqual } from "node:assert";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { basename, join } from "node:path";
import { Command } from "commander";
import { formatBytes, GiB } from "#colfeed/base/bytes.js";
import { gigabytesPerSecond, type Timing, time } from "#colfeed/base/timing.js";
import { wholeNumber } from "#colfeed/cli/csv-flags.js";
import { deviceOption } from "#colfeed/cli/input.js";
import { printGrid } from "#colfeed/cli/terminal.js";
import { Workers } from "#colfeed/device/workers.js";
import {
  type CsvInput,
  type DataType,
  type Device,
  type DeviceName,
  openDevice,
  readCsv,
} from "#colfeed/index.js";
import { DIGEST_FILE, type Digest, digestTable } from "./digest.js";
import { timeLateChanges } from "./late-change.js";
import { type Limits, measureLimits } from "./limits.js";
import { CUDF_ON_H100 } from "./peers.js";
import { SETS, WRITE_SET } from "./sets.js";
import { timeSplits } from "./split.js";

interface Flags {
  readonly device: DeviceName;
  readonly dir?: string;
  readonly mib?: number;
  readonly runs: number;
}

const command = new Command("npm run bench --")
  .argument("[sets...]", `which to run (default: all of ${Object.keys(SETS).join(", ")})`)
  .addOption(deviceOption())
  .option("--dir <folder>", "time the .csv files in this folder instead of making the sets")
  .option("--mib <size>", "the size of each set (default: 1024 on a GPU, else 128)", wholeNumber)
  .option("--runs <count>", "timed runs of each", wholeNumber, 21)
  .parse();
const flags = command.opts<Flags>();

/** Decimals are never inferred. */
const typeOf = (path: string): DataType | undefined =>
  basename(path) === "decimal.csv" ? "decimal128(13,4)" : undefined;

async function makeFiles(workers: Workers, folder: string, mib: number): Promise<string[]> {
  const names = command.args.length > 0 ? command.args : Object.keys(SETS);
  const unknown = names.find((name) => !(name in SETS));
  if (unknown) command.error(`there is no set "${unknown}"`);
  const sets = names.map((name) => ({ name, path: join(folder, `${name}.csv`), mib }));
  await Promise.all(sets.map((set) => workers.run(WRITE_SET, set)));
  return sets.map(({ path }) => path);
}

function listFiles(folder: string): string[] {
  const wanted = (name: string): boolean =>
    name.endsWith(".csv") &&
    (command.args.length === 0 || command.args.includes(basename(name, ".csv")));
  const names = readdirSync(folder).filter(wanted).sort();
  if (names.length === 0) command.error(`${folder} has no such .csv files`);
  return names.map((name) => join(folder, name));
}

async function measureFile(
  device: Device,
  path: string,
  expected: Digest,
  limits: Limits,
): Promise<string[]> {
  const measure = async (input: CsvInput): Promise<Timing> => {
    const options = { device, types: typeOf(path) };
    const timing = await time(flags.runs, () => readCsv(input, options));
    using table = await readCsv(input, options);
    deepStrictEqual(await digestTable(table), expected, `${path} was read wrongly`);
    return timing;
  };
  const fromFile = await measure(path);
  const bytes = readFileSync(path);
  const fromBytes = await measure(bytes);
  using buffer = await device.upload(bytes);
  const onDevice = await measure(buffer);

  const rate = (timing: Timing): number => gigabytesPerSecond(bytes.length, timing);
  const shown = (timing: Timing): string =>
    `${rate(timing).toPrecision(3)} ±${Math.round(50 * timing.spread)}%`;
  const name = basename(path, ".csv");
  const isComparable = device.model.includes("H100") && Math.abs(bytes.length / GiB - 1) < 0.1;
  const cudf = isComparable ? CUDF_ON_H100[name] : undefined;
  return [
    name,
    formatBytes(bytes.length),
    shown(onDevice),
    `${Math.round((100 * rate(onDevice)) / limits.deviceCopy)}%`,
    cudf ? `${(rate(onDevice) / cudf[0]).toFixed(1)}x` : "-",
    shown(fromFile),
    `${Math.round((100 * rate(fromFile)) / limits.fileRead)}%`,
    cudf ? `${(rate(fromFile) / cudf[1]).toFixed(1)}x` : "-",
    shown(fromBytes),
  ];
}

const scratch = mkdtempSync(join(tmpdir(), "colfeed-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
process.on("SIGINT", () => process.exit(130));

await using device = await openDevice(flags.device);
const workers = new Workers(availableParallelism());
console.error("Preparing the files, and reading them with the reference reader...");
const paths = flags.dir
  ? listFiles(flags.dir)
  : await makeFiles(workers, scratch, flags.mib ?? (device.kind === "cuda" ? 1024 : 128));
const digests = await Promise.all(
  paths.map((path) => workers.run(DIGEST_FILE, { path, type: typeOf(path) })),
);
await workers.close();

const largest = paths.reduce((a, b) => (statSync(b).size > statSync(a).size ? b : a));
const limits = await measureLimits(device, largest, flags.runs);
device.trim();
console.log(`${device.model}, ${device.threads} threads; GB/s of text, median of ${flags.runs}`);
console.log(
  `Limits: device copy ${limits.deviceCopy.toFixed(0)}, pinned to device ${limits.link.toFixed(1)}, file to device ${limits.fileRead.toFixed(1)}\n`,
);

const rows = [
  ["set", "size", "on device", "of copy", "cuDF*", "from file", "of read", "cuDF*", "from bytes"],
];
for (const [index, path] of paths.entries()) {
  rows.push(await measureFile(device, path, digests[index] as Digest, limits));
}
await printGrid(rows, ["left", ...Array(8).fill("right")]);
console.log();
await timeSplits(
  device,
  paths.map((path) => ({ path, types: typeOf(path) })),
  flags.runs,
);
const integral = paths.find((path) => basename(path) === "integral.csv");
if (integral) {
  console.log();
  await timeLateChanges(device, integral, scratch, flags.runs);
}
console.log(
  "\nEvery result matches the reference reader's. * Against quoted figures, on an H100 only.",
);
