import { ok } from "node:assert";
import { closeSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { formatBytes, KiB, MiB } from "#colfeed/base/bytes.js";
import { gigabytesPerSecond, median, time } from "#colfeed/base/timing.js";
import { type Memory, openFile } from "#colfeed/index.js";
import { figure, printTable } from "../runtime/context.js";
import type { Context } from "./sample.js";

export async function benchReads({ device, sample, runs, link }: Context): Promise<void> {
  await using file = await openFile(sample.path, { device });
  const rows = [
    ["bytes", "ms", "to the device", "% of link", "to pinned", "to an array", "readSync"],
  ];
  const sizes = [sample.size, sample.size / 4, 64 * MiB, 4 * MiB, 256 * KiB, 4 * KiB];
  for (const size of sizes.filter((each) => each <= sample.size)) {
    const count = size < 256 * MiB ? 5 * runs : runs;
    const readInto = (into: Memory) => time(count, async () => void (await file.read({ into })));
    using onDevice = device.allocate(size);
    const timing = await readInto(onDevice);
    await sample.checkWhole(onDevice);
    const rate = gigabytesPerSecond(size, timing);
    const row = [timing.medianMs, rate, (100 * rate) / link];
    if (size < sample.size) {
      using pinned = device.allocatePinned(size);
      const array = new Uint8Array(size);
      const plain = await time(1, () => sample.readPlainly([{ offset: 0, length: size }], array));
      const timings = [await readInto(pinned), await readInto(array), plain];
      row.push(...timings.map((each) => gigabytesPerSecond(size, each)));
    }
    rows.push([formatBytes(size), ...row.map(figure)]);
  }
  await printTable("One cached range, in GB/s", rows);
}

export async function benchWrites({ device, sample, runs }: Context): Promise<void> {
  const size = sample.size / 4;
  const path = `${sample.path}.written`;
  await using source = await openFile(sample.path, { device });
  using onDevice = await source.read({ length: size });
  const array = await onDevice.download();
  using pinned = await onDevice.download({ into: device.allocatePinned(size) });
  const writeFrom = (from: Memory) => async () => {
    await using file = await openFile(path, { device, mode: "w" });
    await file.write(from);
  };
  const writers: Record<string, () => unknown> = {
    "writeSync from an array"() {
      const fd = openSync(path, "w");
      writeFileSync(fd, array);
      closeSync(fd);
    },
    "from the device": writeFrom(onDevice),
    "from pinned memory": writeFrom(pinned),
    "from an array": writeFrom(array),
  };

  // In turns, since the page cache's speed drifts.
  const samples = Object.keys(writers).map((): number[] => []);
  const options = { warmUpRuns: 0, prepare: () => rmSync(path, { force: true }) };
  try {
    for (let run = -1; run < runs; run++) {
      for (const [index, write] of Object.values(writers).entries()) {
        const timing = await time(1, write, options);
        if (run >= 0) samples[index]?.push(gigabytesPerSecond(size, timing));
        else ok(readFileSync(path).equals(array), "a write went wrong");
      }
    }
  } finally {
    options.prepare();
  }
  const rates = samples.map(median);
  const rows = Object.keys(writers).map((name, index) => {
    const rate = rates[index] as number;
    return [name, figure(rate), figure((100 * rate) / (rates[0] as number))];
  });
  const title = `A write of ${formatBytes(size)} to a new file, without sync`;
  await printTable(title, [["", "GB/s", "% of writeSync"], ...rows]);
}
