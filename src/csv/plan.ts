// How the CSV work is cut up. Everything here is a pure function.
import { clamp, GiB, KiB, MiB, roundUp } from "../base/bytes.js";
import type { Geometry } from "../device/backend.js";
import { blocksForWarps, parallelWarps } from "../device/grid.js";

/** With the longest record in front of it, a chunk this size keeps every position within 31 bits. */
export const MAX_CHUNK_BYTES = 128 * MiB;
/** For each byte and each field of a chunk, all the windows in flight take about this many bytes. */
const IN_FLIGHT = { perByte: 10, perField: 80 };

export interface ChunkFacts {
  readonly isGpu: boolean;
  /** The text is on the device already. */
  readonly isResident: boolean;
  readonly threads: number;
  readonly memoryLimit: number;
  /** The text of a field and its delimiter, as far as it is known. */
  readonly fieldBytes: number;
}

/**
 * Large chunks spread the host's work over more bytes. Small ones start the pipeline sooner and, on
 * the CPU, stay in the cache between passes.
 */
export function defaultChunkBytes(facts: ChunkFacts): number {
  const { isGpu, isResident, threads, memoryLimit, fieldBytes } = facts;
  const forGpu = isResident ? MAX_CHUNK_BYTES : 60 * MiB;
  const preferred = isGpu ? forGpu : clamp(2 * MiB * threads, 8 * MiB, MAX_CHUNK_BYTES);
  // The first rows may have longer fields than the rest, and a pool's free memory is in pieces.
  const growth = IN_FLIGHT.perByte + IN_FLIGHT.perField / clamp(fieldBytes, 1, 8);
  return Math.min(preferred, roundUp(memoryLimit / (2 * growth), 4 * KiB));
}

/** A sequential source is slow, so the first batch should not wait for much of it. */
export const SEQUENTIAL_CHUNK_BYTES = 16 * MiB;

/** A chunk that will likely hold `rows` rows, so that a read that stops there takes little more. */
export function chunkBytesFor(rows: number, rowBytes: number): number {
  return Math.ceil(1.25 * rows * Math.max(rowBytes, 1));
}

/** A batch of short or missing fields is far larger than its text, and each buffer is under 2 GiB. */
export function mostBatchRows(columns: number, memoryLimit: number): number {
  const WIDEST_VALUE_BYTES = 16;
  return Math.ceil(Math.min(GiB, memoryLimit / 4) / (WIDEST_VALUE_BYTES * columns));
}

export const WORD_BYTES = 64;
export const MARKS_BYTES_PER_WORD = 16;

export interface ScanPlan {
  readonly spanCount: number;
  readonly spanWords: number;
  readonly blocks: number;
}

/** One span for each warp that the device runs at once. `end` itself gets a mark too. */
export function planScan(geometry: Geometry, end: number): ScanPlan {
  const words = Math.floor(end / WORD_BYTES) + 1;
  const spanWords = roundUp(words / parallelWarps(geometry), geometry.warpSize);
  const spanCount = Math.ceil(words / spanWords);
  return { spanCount, spanWords, blocks: blocksForWarps(geometry, spanCount) };
}

/**
 * Tasks differ in cost, so there are more blocks than fit at once and the device balances them. On
 * the CPU each block is a message to a worker, so fewer pay.
 */
const WAVES = { gpu: 16, cpu: 2 };
const MOST_TASK_ROWS = 128;

export interface ConversionPlan {
  /** A task is this many rows of one column. */
  readonly taskRows: number;
  /** The number of tasks in each column. */
  readonly groups: number;
  readonly blocks: number;
  /** How many warps share a task when text is copied. */
  readonly copyParts: number;
  readonly copyBlocks: number;
}

export function planConversion(
  geometry: Geometry,
  rows: number,
  columns: number,
  textColumns: number,
): ConversionPlan {
  const waves = geometry.warpSize > 1 ? WAVES.gpu : WAVES.cpu;
  const wantedTasks = waves * parallelWarps(geometry);
  const taskRows = Math.min(roundUp((rows * columns) / wantedTasks, 32), MOST_TASK_ROWS);
  const groups = Math.ceil(rows / taskRows);
  const textTasks = Math.max(1, groups * textColumns);
  const copyParts = clamp(
    2 ** Math.floor(Math.log2(wantedTasks / textTasks)),
    1,
    geometry.warpSize,
  );
  return {
    taskRows,
    groups,
    blocks: blocksForWarps(geometry, groups * columns, waves),
    copyParts,
    copyBlocks: blocksForWarps(geometry, textTasks * copyParts, waves),
  };
}
