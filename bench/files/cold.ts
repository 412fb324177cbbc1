import { execFileSync } from "node:child_process";
import { time } from "#colfeed/base/timing.js";
import { openFile } from "#colfeed/index.js";
import { figure, printTable } from "../runtime/context.js";
import type { Context } from "./sample.js";

const RUNS = 3;

export async function benchCold({ device, sample, scale }: Context): Promise<void> {
  await using buffered = await openFile(sample.path, { device });
  await using direct = await openFile(sample.path, { device, direct: true });
  const cold = async (runs: number, work: () => unknown): Promise<number> =>
    (await time(runs, work, { warmUpRuns: 0, prepare: () => sample.evict() })).medianMs;

  const length = sample.size / 4;
  const rows = [["", "buffered", direct.transport.name, "the disk alone"]];
  const dd = [
    `if=${sample.path}`,
    "of=/dev/null",
    "bs=16M",
    `count=${length}`,
    "iflag=direct,count_bytes",
  ];
  const whole = [
    await cold(RUNS, () => buffered.read({ length })),
    await cold(RUNS, () => direct.read({ length })),
    await cold(RUNS, () => execFileSync("dd", [...dd, "status=none"])),
  ];
  rows.push(["one range, GB/s", ...whole.map((ms) => figure(length / ms / 1e6))]);

  for (const [fullCount, rangeBytes] of [
    [300, 100_000],
    [10_000, 1000],
  ] as const) {
    const ranges = sample.scattered(Math.ceil(fullCount * scale), rangeBytes);
    const array = new Uint8Array(ranges.length * rangeBytes);
    const times = [
      await cold(RUNS, () => buffered.readRanges(ranges)),
      await cold(RUNS, () => direct.readRanges(ranges)),
      await cold(1, () => sample.readPlainly(ranges, array)),
    ];
    using result = await direct.readRanges(ranges);
    await sample.check(result.buffer, ranges);
    rows.push([`${ranges.length} of ${rangeBytes} bytes, ms`, ...times.map(figure)]);
  }
  await printTable(
    "With a cold cache; the disk alone is dd with O_DIRECT, or a readSync loop",
    rows,
  );
}
