// The ways to and from rows that leave the device: Arrow, Spark's stream and the commands.
import { execFileSync } from "node:child_process";
import { mkdtemp, readFile, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { time } from "#colfeed/base/timing.js";
import { fromArrow, fromRows, toRows } from "#colfeed/index.js";
import { writeWhole } from "#colfeed/io/output.js";
import { encodeIpc } from "#colfeed/table/ipc.js";
import { type Context, figure, printTable } from "../runtime/context.js";
import { requireSameStats } from "./convert.js";
import { type Shape, tableOf } from "./shapes.js";

const COMMAND = join(import.meta.dirname, "../../../dist/cli/main.js");

type Times = Record<string, number>;

async function timeCalls(context: Context, shape: Shape, path: string): Promise<Times> {
  const { device, runs } = context;
  using table = await tableOf(context, shape);
  const { signal } = new AbortController();
  await writeWhole(path, encodeIpc([table], "file", signal), signal);
  const [bytes, onHost] = [await readFile(path), await table.toArrow()];
  using rows = await toRows(table, { format: "unsaferow" });
  using sparkStream = await rows.toSparkStream();
  const calls = {
    "fromArrow, file": () => fromArrow(path, { device }),
    "fromArrow, bytes": () => fromArrow(bytes, { device }),
    "fromArrow, apache-arrow": () => fromArrow(onHost, { device }),
    "fromRows, stream": () => fromRows({ schema: table.schema, sparkStream }),
  };
  const times: Times = {};
  for (const [name, call] of Object.entries(calls)) {
    using result = await call();
    await requireSameStats(result, table);
    times[name] = (await time(runs, call)).medianMs;
  }
  return { ...times, toSparkStream: (await time(runs, () => rows.toSparkStream())).medianMs };
}

async function timeCommands({ device }: Context, path: string): Promise<Times> {
  const [rows, back] = [`${path}-rows.arrow`, `${path}-back.arrow`];
  const times: Times = {};
  for (const args of [
    ["to-rows", path, rows, "--format", "jcudf"],
    ["from-rows", rows, back],
  ]) {
    const start = performance.now();
    execFileSync(process.execPath, [COMMAND, ...args, "--device", device.kind]);
    times[`colfeed ${args[0]}`] = performance.now() - start;
  }
  using before = await fromArrow(path, { device });
  using after = await fromArrow(back, { device });
  await requireSameStats(after, before);
  return times;
}

export async function benchInterfaces(context: Context, shapes: readonly Shape[]): Promise<void> {
  const columns: Times[] = [];
  for (const shape of shapes) {
    const folder = await mkdtemp(join(tmpdir(), "colfeed-bench-"));
    try {
      const path = join(folder, "table.arrow");
      const calls = await timeCalls(context, shape, path);
      const commands = await timeCommands(context, path);
      columns.push({ "MB of Arrow": (await stat(path)).size / 1e6, ...calls, ...commands });
    } finally {
      await rm(folder, { recursive: true });
    }
  }
  const lines = Object.keys(columns[0] ?? {}).map((name) => [
    name,
    ...columns.map((times) => figure(times[name])),
  ]);
  await printTable("Interfaces, in milliseconds", [
    ["", ...shapes.map(({ name }) => name)],
    ...lines,
  ]);
}
