import { type ByteRange, formatBytes } from "#colfeed/base/bytes.js";
import { type Timing, time } from "#colfeed/base/timing.js";
import { type DeviceBuffer, type DeviceFile, openDevice, openFile } from "#colfeed/index.js";
import { figure, printTable } from "../runtime/context.js";
import type { Context } from "./sample.js";

/** The count, the length, and the share of the file that they lie in. */
const SHAPES = [
  [300, 100_000, 1],
  [100_000, 1000, 1],
  [1_000_000, 1000, 1],
  [100_000, 1000, 1 / 4],
  [100_000, 1000, 1 / 32],
  [100_000, 64, 1],
  [3000, 10_000, 1],
  [20, 1000, 1],
] as const;

/** Slow ways are timed on no more than this many ranges. */
const MOST_LOOPED = 100_000;
const ONCE = { warmUpRuns: 0 };

export async function benchRanges({ device, sample, runs, scale }: Context): Promise<void> {
  const rows = [
    [
      "ranges",
      "readRanges",
      "the same again",
      "after a pause",
      "to pinned",
      "calls",
      "% wasted",
      "reads together",
      "read loop",
      "readSync loop",
    ],
  ];
  await using file = await openFile(sample.path, { device });
  // So that the first device's peak counts staging alone.
  await using other = await openDevice(device.id);
  await using otherFile = await openFile(sample.path, { device: other });
  for (const [fullCount, length, share] of SHAPES) {
    const count = Math.ceil(fullCount * scale);
    // New ranges each time, so that the processor's caches do not hold them.
    let ranges: ByteRange[] = [];
    const prepare = (): void => {
      ranges = sample.scattered(count, length, sample.size * share);
    };
    const repeats = count * length < 50e6 ? 10 * runs : runs;
    const timeToPinned = async (): Promise<Timing> => {
      using into = other.allocatePinned(count * length);
      return await time(repeats, () => otherFile.readRanges(ranges, { into }), { prepare });
    };
    const batch = await time(repeats, () => file.readRanges(ranges), { prepare });
    const again = await time(repeats, () => file.readRanges(ranges));
    const paused = await time(runs, () => file.readRanges(ranges), {
      warmUpRuns: 0,
      prepare: () => new Promise((resolve) => setTimeout(resolve, 50)).then(prepare),
    });

    const toPinned = count <= MOST_LOOPED ? await timeToPinned() : undefined;

    const before = file.stats();
    using result = await file.readRanges(ranges);
    const after = file.stats();
    await sample.check(result.buffer, ranges);
    const wasted = (after.bytesWasted - before.bytesWasted) / (after.bytesRead - before.bytesRead);
    const row = [batch, again, paused, toPinned].map((timing) => figure(timing?.medianMs));
    row.push(`${after.systemCalls - before.systemCalls}`, figure(100 * wasted));

    if (count <= MOST_LOOPED) {
      const array = new Uint8Array(count * length);
      const loops = [
        await time(3, () => readTogether(file, ranges, result.buffer), { prepare }),
        await time(1, () => readInTurn(file, ranges, result.buffer), { prepare, ...ONCE }),
        await time(1, () => sample.readPlainly(ranges, array), { prepare }),
      ];
      row.push(...loops.map(({ medianMs }) => figure(medianMs)));
    }
    rows.push([
      `${count} of ${length} bytes${share < 1 ? `, in 1/${1 / share} of it` : ""}`,
      ...row,
    ]);
  }
  await printTable("Scattered cached ranges to the device, in milliseconds", rows);
  console.log(`Pinned memory peaked at ${formatBytes(device.stats().pinned.peakBytes)}.`);
}

function readOne(
  file: DeviceFile,
  { offset, length }: ByteRange,
  index: number,
  buffer: DeviceBuffer,
): Promise<unknown> {
  using into = buffer.slice(index * length, (index + 1) * length);
  return file.read({ offset, into });
}

async function readTogether(
  file: DeviceFile,
  ranges: ByteRange[],
  buffer: DeviceBuffer,
): Promise<void> {
  await Promise.all(ranges.map((range, index) => readOne(file, range, index, buffer)));
}

async function readInTurn(
  file: DeviceFile,
  ranges: ByteRange[],
  buffer: DeviceBuffer,
): Promise<void> {
  for (const [index, range] of ranges.entries()) await readOne(file, range, index, buffer);
}
