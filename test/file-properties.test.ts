import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { planRuns } from "#colfeed/io/file/plan.js";
import { windowsOf } from "#colfeed/io/file/window-plan.js";
import { runs } from "./support/arbitraries.js";
import { expectNothingInUse, openTestDevice } from "./support/device.js";
import { checkReads, checkWrites } from "./support/file-cases.js";
import { scratchFolder } from "./support/files.js";

describe.each([
  ["the defaults", {}, {}],
  ["the workers alone", { files: { inlineThreshold: 0, batchThreshold: 0 } }, {}],
  ["small tasks and no gaps", { files: { taskBytes: 5000, mergeGapBytes: 0 } }, {}],
  ["wide gaps", { files: { mergeGapBytes: 2 ** 20, inlineThreshold: 0 } }, {}],
  ["small windows", { pinnedLimit: 2 ** 25, threads: 1, files: { inlineThreshold: 9000 } }, {}],
  ["O_DIRECT", {}, { direct: true }],
  ["O_DIRECT and small tasks", { files: { taskBytes: 5000 } }, { direct: true }],
])("with %s", (_, settings, options) => {
  test("random reads and writes equal plain ones", async () => {
    await using device = await openTestDevice(settings);
    const path = join(scratchFolder(), "data.bin");
    const size = settings.pinnedLimit ? 2_500_001 : undefined;
    expect((await checkReads(device, path, options, runs(20), size)).bytesRead).toBeGreaterThan(0);
    const { bytesWritten } = await checkWrites(device, path, options, runs(20), size);
    expect(bytesWritten).toBeGreaterThan(0);
    expectNothingInUse(device);
  });
});

describe("the planner", () => {
  const plan = (ranges, rules) =>
    planRuns(
      Float64Array.from(ranges, ([offset]) => offset),
      Float64Array.from(ranges, ([, length]) => length),
      { gapBytes: 4096, blockBytes: 1, isPacked: true, workers: 2, ...rules },
    );
  const runsOf = ({ runs: { offsets, positions } }) =>
    Array.from(offsets, (offset, run) => [offset, positions[run + 1] - positions[run]]);

  test("merges close, overlapping and repeated ranges, and counts only the gaps as waste", () => {
    const merged = plan([
      [5000, 70],
      [100, 900],
      [2 ** 40, 8],
      [500, 1000],
      [100, 900],
    ]);
    expect(runsOf(merged)).toEqual([
      [100, 4970],
      [2 ** 40, 8],
    ]);
    expect(merged).toMatchObject({ wastedBytes: 3500, isInOrder: false });
  });

  test("keeps the given order where merging would save less than scattering costs", () => {
    const ranges = [
      [9e6, 1e5],
      [0, 1e5],
      [1e5, 5],
      [9.1e6 + 10, 1e5],
    ];
    expect(runsOf(plan(ranges))).toEqual([ranges[0], [0, 1e5 + 5], ranges[3]]);
  });

  test("merges very many dense ranges, unless many workers would wait for them to be sorted", () => {
    const sorted = Array.from({ length: 60_000 }, (_, index) => [1100 * index, 1000]);
    const shuffled = sorted.map((_, index) => sorted[(index * 7919) % sorted.length]);
    const calls = (ranges, workers) => plan(ranges, { workers }).runs.offsets.length;
    expect([calls(sorted, 12), calls(shuffled, 2), calls(shuffled, 12)]).toEqual([1, 1, 60_000]);
  });

  test("its runs hold every range, in whole blocks, and its windows list the parts in them", async () => {
    const ranges = fc.array(fc.tuple(fc.nat(3000), fc.nat(200)), { maxLength: 30 });
    const rules = fc.record({ gapBytes: fc.nat(300), blockBytes: fc.constantFrom(1, 64) });
    const property = (given, { gapBytes, blockBytes }, windowBytes) => {
      const made = plan(given, { gapBytes, blockBytes, isPacked: false });
      const count = (start, length) => Array.from({ length }, (_, i) => start + i);
      const packed = runsOf(made).flatMap((run) => count(...run));
      const found = given.map(() => []);
      for (const { offset, length, ranks } of windowsOf(made, windowBytes)) {
        for (const rank of ranks) {
          const [start, end] = [made.parts.positions[rank], made.parts.lengths[rank]];
          const part = packed.slice(
            Math.max(start, offset),
            Math.min(start + end, offset + length),
          );
          found[made.parts.indices[rank]].push(...part);
        }
      }
      expect(found).toEqual(given.map((range) => count(...range)));
      expect(new Set(packed).size).toBe(packed.length);
      expect(made.wastedBytes).toBe(packed.length - new Set(found.flat()).size);
      expect(
        runsOf(made)
          .flat()
          .filter((value) => value % blockBytes !== 0),
      ).toEqual([]);
    };
    await fc.assert(
      fc.property(ranges, rules, fc.integer({ min: 16, max: 900 }), property),
      runs(200),
    );
  });
});
