// Turns some columns of a window's rows into Arrow buffers.
import { roundUp } from "../base/bytes.js";
import type { Stream } from "../device/stream.js";
import { DeviceBuffer } from "../memory/buffer.js";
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

/** The buffers of some columns, and the kinds of value that each has shown. */
export class Conversion implements Disposable {
  #indices: Map<number, number> | undefined;

  /** Takes over the buffers. */
  constructor(
    readonly columns: readonly number[],
    private readonly plans: readonly ColumnPlan[],
    private readonly rows: number,
    /** The finished jobs, in the order of `columns`. */
    private readonly jobs: Uint32Array,
    private readonly output: DeviceBuffer,
    private readonly characters: DeviceBuffer,
  ) {}

  kindsAt(index: number): number {
    return this.#get(index, at.kinds);
  }

  has(column: number): boolean {
    return this.#indexOf(column) !== undefined;
  }

  /** The caller owns it. */
  makeChunk(column: number): ColumnChunk {
    const { rows: length, output, characters } = this;
    const index = this.#indexOf(column) as number;
    const plan = this.plans[column] as ColumnPlan;
    const part = (buffer: DeviceBuffer, startAt: number, byteLength: number): DeviceBuffer =>
      new DeviceBuffer(buffer.runtime, buffer.span.part(this.#get(index, startAt), byteLength));
    const nullCount = this.#get(index, at.nullCount);
    const validity = nullCount > 0 ? part(output, at.validityAt, Math.ceil(length / 8)) : undefined;
    const fixed = part(output, at.valuesAt, valueBytes(plan, length));
    if (!plan.isText) return { length, nullCount, validity, offsets: undefined, values: fixed };
    const values = part(characters, at.charactersAt, this.#get(index, at.textBytes));
    return { length, nullCount, validity, offsets: fixed, values };
  }

  [Symbol.dispose](): void {
    this.output.dispose();
    this.characters.dispose();
  }

  #get(index: number, field: number): number {
    return this.jobs[index * COLUMN_JOB.words + field] as number;
  }

  #indexOf(column: number): number | undefined {
    if (this.columns[column] === column) return column;
    this.#indices ??= new Map(this.columns.map((each, index) => [each, index]));
    return this.#indices.get(column);
  }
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
  const isText = (column: number): boolean => (plans[column] as ColumnPlan).isText;
  const texts = request.columns.filter(isText);
  const columns =
    texts.length === 0
      ? request.columns
      : texts.concat(request.columns.filter((column) => !isText(column)));
  const { count } = rows;
  const { text, window, marks, summary } = rows.scanned;
  const plan = planConversion(runtime.backend.geometry, count, columns.length, texts.length);

  using jobs = new RecordArray(runtime, COLUMN_JOB, columns.length);
  using output = runtime.allocate(layOutJobs(jobs, { ...request, columns }, count));
  using pieces = runtime.allocate(texts.length * count * TEXT_PIECE_BYTES);
  using taskBytes = runtime.allocate(4 * texts.length * plan.groups);
  using unusual = runtime.allocate(4 * columns.length * Math.ceil(count / 32));
  const share = (count * columns.length) / summary.fields;
  jobs.send(stream);
  const overTasks = { blocks: plan.blocks, bytes: text.byteLength * share };
  const args = [
    ...rows.args,
    spellings,
    plan.taskRows,
    jobs.onDevice,
    columns.length,
    output,
    unusual,
  ];
  const textArgs = [summary.hasQuotes ? marks : 0, pieces, taskBytes];
  stream.launch(kernels.csvConvert, overTasks, [...args, ...textArgs]);
  if (texts.length > 0) {
    const blocks = Math.min(texts.length, runtime.backend.geometry.parallelBlocks);
    const placeArgs = [jobs.onDevice, texts.length, plan.groups, taskBytes];
    stream.launch(kernels.csvPlaceText, { blocks, bytes: taskBytes.byteLength }, placeArgs);
  }
  await jobs.fetch(stream);
  if (columns.some((_, index) => jobs.get(index, at.hasUnusual))) {
    stream.launch(kernels.csvConvertUnusual, overTasks, args);
    await jobs.fetch(stream);
  }

  using characters = runtime.allocate(layOutCharacters(jobs, texts.length));
  if (texts.length > 0) {
    const launch = { blocks: plan.copyBlocks, bytes: characters.byteLength + pieces.byteLength };
    jobs.send(stream);
    stream.launch(kernels.csvCopyText, launch, [
      ...[...window, marks, pieces, taskBytes, count, plan.taskRows],
      ...[plan.copyParts, jobs.onDevice, texts.length, output, characters],
    ]);
    await stream.synchronize();
  }

  return new Conversion(columns, plans, count, jobs.copy(), output.slice(), characters.slice());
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
