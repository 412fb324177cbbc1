// Turns some columns of a window's rows into Arrow buffers.
import { GiB, roundUp } from "../base/bytes.js";
import { OutOfMemoryError } from "../base/errors.js";
import type { Stream } from "../device/stream.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import { RecordArray } from "../memory/record-array.js";
import { BUFFER_ALIGNMENT, type ColumnChunk } from "../table/types.js";
import type { ReadContext } from "./context.js";
import { COLUMN_JOB, TARGET, TEXT_PIECE_BYTES } from "./contract.js";
import { decide, type InferredType } from "./inference.js";
import { type ConversionPlan, planConversion } from "./plan.js";
import type { Rows } from "./rows.js";

const TARGET_OF: Record<InferredType, number> = {
  bool: TARGET.BOOL,
  int64: TARGET.INTEGER,
  uint64: TARGET.INTEGER,
  float64: TARGET.FLOAT,
  date32: TARGET.DATE,
  utf8: TARGET.TEXT,
};

const { at } = COLUMN_JOB;
type Jobs = RecordArray<keyof typeof at>;

const MAX_OUTPUT_BYTES = 2 * GiB;

export interface ColumnRequest {
  readonly column: number;
  /** The kinds of value seen so far, which choose the type. */
  readonly kinds: number;
}

export interface ConvertedColumn extends ColumnRequest {
  /** Which buffers these are. They are right only if the final type has the same target. */
  readonly target: number;
  readonly chunk: ColumnChunk;
}

/** Remembered, because a wide file asks for each column of each batch, several times. */
const targets: number[] = [];

export function targetFor(kinds: number): number {
  targets[kinds] ??= TARGET_OF[decide(kinds).type];
  return targets[kinds];
}

function valueBytes(target: number, rows: number): number {
  if (target === TARGET.BOOL) return Math.ceil(rows / 8);
  if (target === TARGET.DATE) return 4 * rows;
  return target === TARGET.TEXT ? 4 * (rows + 1) : 8 * rows;
}

/** The kinds of value in each column. */
export async function surveyColumns(
  context: ReadContext,
  stream: Stream,
  rows: Rows,
): Promise<number[]> {
  using jobs = new RecordArray(context.runtime, COLUMN_JOB, rows.columns);
  for (let column = 0; column < rows.columns; column++) jobs.set(column, at.column, column);
  const plan = planConversion(context.runtime.backend.geometry, rows.count, rows.columns, 0);
  launchConvert(context, stream, rows, plan, jobs, [0, 0, 0]);
  await jobs.fetch(stream);
  return Array.from({ length: rows.columns }, (_, column) => jobs.get(column, at.newKinds));
}

/** The results come in any order, and their kinds include those of the new values. */
export async function convertColumns(
  context: ReadContext,
  stream: Stream,
  rows: Rows,
  requests: readonly ColumnRequest[],
): Promise<ConvertedColumn[]> {
  const { runtime, kernels } = context;
  const isText = ({ kinds }: ColumnRequest): boolean => targetFor(kinds) === TARGET.TEXT;
  const textRequests = requests.filter(isText);
  const ordered = textRequests.concat(requests.filter((request) => !isText(request)));
  const textColumns = textRequests.length;
  const plan = planConversion(runtime.backend.geometry, rows.count, ordered.length, textColumns);

  using jobs = new RecordArray(runtime, COLUMN_JOB, ordered.length);
  using output = runtime.allocate(layOutJobs(jobs, ordered, rows.count));
  using pieces = runtime.allocate(textColumns * rows.count * TEXT_PIECE_BYTES);
  using taskBytes = runtime.allocate(4 * textColumns * plan.groups);
  launchConvert(context, stream, rows, plan, jobs, [output, pieces, taskBytes]);
  if (textColumns > 0) {
    const blocks = Math.min(textColumns, runtime.backend.geometry.parallelBlocks);
    const args = [jobs.onDevice, textColumns, plan.groups, taskBytes];
    stream.launch(kernels.csvPlaceText, { blocks, bytes: taskBytes.byteLength }, args);
  }
  await jobs.fetch(stream);

  using characters = runtime.allocate(layOutCharacters(jobs, textColumns));
  if (textColumns > 0) {
    const { text, end, marks } = rows.scanned;
    const launch = { blocks: plan.copyBlocks, bytes: characters.byteLength + pieces.byteLength };
    jobs.send(stream);
    stream.launch(kernels.csvCopyText, launch, [
      ...[text, end, marks, pieces, taskBytes, rows.count, plan.taskRows],
      ...[plan.copyParts, jobs.onDevice, textColumns, output, characters],
    ]);
    await stream.synchronize();
  }
  return ordered.map(({ column, kinds }, index) => ({
    column,
    kinds: kinds | jobs.get(index, at.newKinds),
    target: jobs.get(index, at.target),
    chunk: chunkOf(jobs, index, rows.count, output, characters),
  }));
}

function launchConvert(
  { kernels }: ReadContext,
  stream: Stream,
  rows: Rows,
  plan: ConversionPlan,
  jobs: Jobs,
  outputs: readonly (DeviceBuffer | 0)[],
): void {
  const { text, marks, fieldStarts, summary } = rows.scanned;
  const share = (rows.count * jobs.length) / summary.fields;
  jobs.send(stream);
  stream.launch(kernels.csvConvert, { blocks: plan.blocks, bytes: text.byteLength * share }, [
    ...[text, summary.hasQuotes ? marks : 0, fieldStarts, rows.starts, rows.count, rows.columns],
    ...[plan.taskRows, jobs.onDevice, jobs.length, ...outputs],
  ]);
}

/** Fills in the jobs, and returns the size of the one allocation that holds their output. */
function layOutJobs(jobs: Jobs, requests: readonly ColumnRequest[], rows: number): number {
  let size = 0;
  requests.forEach(({ column, kinds }, index) => {
    const target = targetFor(kinds);
    jobs.set(index, at.column, column);
    jobs.set(index, at.target, target);
    jobs.set(index, at.knownKinds, kinds);
    jobs.set(index, at.findsKinds, target === TARGET.TEXT && !decide(kinds).isFinal ? 1 : 0);
    jobs.set(index, at.validityAt, size);
    size += roundUp(rows / 8, BUFFER_ALIGNMENT);
    jobs.set(index, at.valuesAt, size);
    size += roundUp(valueBytes(target, rows), BUFFER_ALIGNMENT);
  });
  if (size < MAX_OUTPUT_BYTES) return size;
  throw new OutOfMemoryError(`${rows} rows in one batch are over its limit of 2 GiB`);
}

function layOutCharacters(jobs: Jobs, textColumns: number): number {
  let size = 0;
  for (let index = 0; index < textColumns; index++) {
    jobs.set(index, at.charactersAt, size);
    size += roundUp(jobs.get(index, at.textBytes), BUFFER_ALIGNMENT);
  }
  return size;
}

function chunkOf(
  jobs: Jobs,
  index: number,
  length: number,
  output: DeviceBuffer,
  characters: DeviceBuffer,
): ColumnChunk {
  const part = (buffer: DeviceBuffer, startAt: number, byteLength: number): DeviceBuffer =>
    buffer.slice(jobs.get(index, startAt), jobs.get(index, startAt) + byteLength);
  const target = jobs.get(index, at.target);
  const nullCount = jobs.get(index, at.nullCount);
  const validity = nullCount > 0 ? part(output, at.validityAt, Math.ceil(length / 8)) : undefined;
  const fixed = part(output, at.valuesAt, valueBytes(target, length));
  if (target !== TARGET.TEXT) {
    return { length, nullCount, validity, offsets: undefined, values: fixed };
  }
  const values = part(characters, at.charactersAt, jobs.get(index, at.textBytes));
  return { length, nullCount, validity, offsets: fixed, values };
}
