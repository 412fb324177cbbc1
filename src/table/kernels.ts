import { clamp } from "../base/bytes.js";
import { shippedModule } from "../device/kernels/module.js";
import { codesOf, declareConstants, KernelRecord } from "../device/kernels/record.js";
import type { Argument, Stream } from "../device/stream.js";
import type { RecordArray } from "../memory/record-array.js";
import type { Runtime } from "../memory/runtime.js";
import { ELEMENTS, type Family } from "./data-type.js";

export const SUMMARY_BYTES = 56;

export const TYPE_CODES = codesOf(Object.keys(ELEMENTS) as Family[]);

export const BITS_JOB = new KernelRecord(
  "BitsJob",
  ["count", "setBits"],
  ["to", "toBit", "from", "fromBit"],
);
export const OFFSETS_JOB = new KernelRecord(
  "OffsetsJob",
  ["count", "textBytes", "offsetBytes", "first", "last", "badRow"],
  ["to", "from", "base"],
);
export const TEXT_JOB = new KernelRecord(
  "TextJob",
  ["count", "textBytes", "badRow"],
  ["text", "offsets", "validity"],
);
export const STATS_JOB = new KernelRecord(
  "StatsJob",
  ["type", "count", "textBytes"],
  ["values", "validity", "offsets"],
);
export const REBASE_JOB = new KernelRecord("RebaseJob", ["count", "size"], ["to", "from", "base"]);
/** A buffer that views point into. */
export const VIEWED = new KernelRecord("Viewed", ["length"], ["bytes"]);
/**
 * `keys` are indices into the dictionary that `entries` holds. Without `keySize` they are views, and
 * `entries` lists their buffers. `valueSize` is 0 for bits.
 */
export const EXPAND_JOB = new KernelRecord(
  "ExpandJob",
  ["count", "firstBit", "keySize", "entryCount", "valueSize", "badRow"],
  ["keys", "validity", "entries", "entryValidity", "entryOffsets", "to", "toValidity", "toOffsets"],
);
/** The text that one part of a job makes, and where that goes. */
export const EXPAND_PART = new KernelRecord("ExpandPart", ["textBytes", "start"]);

const RECORDS = [
  BITS_JOB,
  OFFSETS_JOB,
  TEXT_JOB,
  STATS_JOB,
  REBASE_JOB,
  VIEWED,
  EXPAND_JOB,
  EXPAND_PART,
];

export const TABLE_MODULE = shippedModule(
  "table",
  [
    "tableMoveBits",
    "tableMoveOffsets",
    "tableCheckText",
    "tableSummarize",
    "tableMergeSummaries",
    "tableRebaseOffsets",
    "tableMeasureKeys",
    "tableExpandKeys",
  ],
  () => ({
    "contract.h": [
      '#include "../lanes.h"\n',
      declareConstants("", { SUMMARY_BYTES }),
      declareConstants("TYPE_", TYPE_CODES),
      ...RECORDS.map((record) => record.declaration()),
    ].join(""),
  }),
);

/** Jobs differ in cost, so there are more blocks than fit at once and the device balances them. */
const WAVES = 8;
const LEAST_PART_BYTES = 32 * 1024;

/** How many blocks share each of these jobs, which work through `bytes` in all. */
export function partsFor(runtime: Runtime, jobs: number, bytes: number): number {
  const wanted = WAVES * runtime.backend.geometry.parallelBlocks;
  return Math.ceil(clamp(bytes / LEAST_PART_BYTES, 1, wanted) / jobs);
}

/** For the kernels that start with the jobs, their count, and the parts of each. */
export function launchJobs<Field extends string, Wide extends string>(
  stream: Stream,
  name: (typeof TABLE_MODULE.kernels)[number],
  jobs: RecordArray<Field, Wide>,
  bytes: number,
  more: readonly Argument[] = [],
): void {
  if (jobs.length === 0) return;
  const { runtime } = jobs.onDevice;
  const parts = partsFor(runtime, jobs.length, bytes);
  const launch = { blocks: jobs.length * parts, bytes };
  jobs.send(stream);
  const args = [jobs.onDevice, jobs.length, parts, ...more];
  stream.launch(runtime.kernel(TABLE_MODULE, name), launch, args);
}
