// Turns some columns of a window's rows into Arrow buffers.
import { roundUp } from "../base/bytes.js";
import { Scope } from "../base/lifetime.js";
import type { Stream } from "../device/stream.js";
import { DeviceBuffer } from "../memory/buffer.js";
import type { Span } from "../memory/pool/allocation.js";
import { RecordArray } from "../memory/record-array.js";
import { BUFFER_ALIGNMENT, type ColumnChunk } from "../table/types.js";
import type { ReadContext } from "./context.js";
import { COLUMN_JOB, TEXT_PIECE_BYTES } from "./contract.js";
import { planConversion } from "./plan.js";
import type { ColumnPlan } from "./readings.js";
import type { Rows } from "./rows.js";

const { at } = COLUMN_JOB;
type Jobs = RecordArray<keyof typeof at>;

/** Columns to read, without an object for each. */
export interface Request {
  readonly columns: readonly number[];
  /** These two are by column. */
  readonly plans: readonly ColumnPlan[];
  readonly kinds: Int32Array;
  readonly fieldOf: (column: number) => number;
}

/** The results are by position in `columns`, which may be in another order than the request's. */
export interface Conversion extends Disposable {
  readonly columns: readonly number[];
  kindsAt(index: number): number;
  /** The caller owns it. */
  chunkAt(index: number): ColumnChunk;
}

function valueBytes({ size, isText }: ColumnPlan, rows: number): number {
  return size === 0 ? Math.ceil(rows / 8) : size * (isText ? rows + 1 : rows);
}

export async function convertColumns(
  { runtime, kernels, spellings }: ReadContext,
  stream: Stream,
  rows: Rows,
  request: Request,
): Promise<Conversion> {
  const { plans } = request;
  const texts = request.columns.filter((column) => plans[column]?.isText);
  const columns = texts.concat(request.columns.filter((column) => !plans[column]?.isText));
  const { count } = rows;
  const { text, window, marks, summary } = rows.scanned;
  const plan = planConversion(runtime.backend.geometry, count, columns.length, texts.length);

  using scope = new Scope();
  const jobs = scope.use(new RecordArray(runtime, COLUMN_JOB, columns.length));
  const output = scope.use(runtime.allocate(layOutJobs(jobs, { ...request, columns }, count)));
  using pieces = runtime.allocate(texts.length * count * TEXT_PIECE_BYTES);
  using taskBytes = runtime.allocate(4 * texts.length * plan.groups);
  const share = (count * columns.length) / summary.fields;
  jobs.send(stream);
  stream.launch(kernels.csvConvert, { blocks: plan.blocks, bytes: text.byteLength * share }, [
    ...[...rows.args, summary.hasQuotes ? marks : 0, spellings, plan.taskRows],
    ...[jobs.onDevice, columns.length, output, pieces, taskBytes],
  ]);
  if (texts.length > 0) {
    const blocks = Math.min(texts.length, runtime.backend.geometry.parallelBlocks);
    const args = [jobs.onDevice, texts.length, plan.groups, taskBytes];
    stream.launch(kernels.csvPlaceText, { blocks, bytes: taskBytes.byteLength }, args);
  }
  await jobs.fetch(stream);

  const characters = scope.use(runtime.allocate(layOutCharacters(jobs, texts.length)));
  if (texts.length > 0) {
    const launch = { blocks: plan.copyBlocks, bytes: characters.byteLength + pieces.byteLength };
    jobs.send(stream);
    stream.launch(kernels.csvCopyText, launch, [
      ...[...window, marks, pieces, taskBytes, count, plan.taskRows],
      ...[plan.copyParts, jobs.onDevice, texts.length, output, characters],
    ]);
    await stream.synchronize();
  }

  const [fixedSpan, textSpan] = [output.span, characters.span];
  const part = (span: Span, index: number, startAt: number, byteLength: number): DeviceBuffer =>
    new DeviceBuffer(runtime, span.part(jobs.get(index, startAt), byteLength));
  const chunkAt = (index: number): ColumnChunk => {
    const own = plans[columns[index] as number] as ColumnPlan;
    const nullCount = jobs.get(index, at.nullCount);
    const validity =
      nullCount > 0 ? part(fixedSpan, index, at.validityAt, Math.ceil(count / 8)) : undefined;
    const fixed = part(fixedSpan, index, at.valuesAt, valueBytes(own, count));
    if (!own.isText)
      return { length: count, nullCount, validity, offsets: undefined, values: fixed };
    const values = part(textSpan, index, at.charactersAt, jobs.get(index, at.textBytes));
    return { length: count, nullCount, validity, offsets: fixed, values };
  };
  const held = scope.move();
  return {
    columns,
    kindsAt: (index) => jobs.get(index, at.kinds),
    chunkAt,
    [Symbol.dispose]: () => held[Symbol.dispose](),
  };
}

/** Fills in the jobs, and returns the size of the one allocation that holds their output. */
function layOutJobs(jobs: Jobs, { columns, plans, kinds, fieldOf }: Request, rows: number): number {
  const validityBytes = roundUp(rows / 8, BUFFER_ALIGNMENT);
  let size = 0;
  for (let index = 0; index < columns.length; index++) {
    const column = columns[index] as number;
    const plan = plans[column] as ColumnPlan;
    jobs.set(index, at.column, fieldOf(column));
    jobs.set(index, at.reading, plan.reading);
    jobs.set(index, at.kinds, (kinds[column] as number) & ~plan.refused);
    jobs.set(index, at.validityAt, size);
    jobs.set(index, at.valuesAt, size + validityBytes);
    size += validityBytes + roundUp(valueBytes(plan, rows), BUFFER_ALIGNMENT);
  }
  return size;
}

function layOutCharacters(jobs: Jobs, textColumns: number): number {
  let size = 0;
  for (let index = 0; index < textColumns; index++) {
    jobs.set(index, at.charactersAt, size);
    size += roundUp(jobs.get(index, at.textBytes), BUFFER_ALIGNMENT);
  }
  return size;
}
