// The order of the kernels that make columns: the tiles, and then any strings.
import { roundUp } from "../base/bytes.js";
import { blocksForWarps } from "../device/grid.js";
import type { Stream } from "../device/stream.js";
import { DeviceBuffer } from "../memory/buffer.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { disposeChunk, spansOf } from "../table/chunks.js";
import { BUFFER_ALIGNMENT, type Field, type RecordBatch, type Schema } from "../table/types.js";
import { findBadText } from "../table/utf8.js";
import { faultError, RowError } from "./faults.js";
import { Job, type Segment, WAVES } from "./job.js";
import type { Plan } from "./plan.js";
import type { RowBatch } from "./rows.js";
import { Sums, sumWords } from "./sums.js";

/** A chunk whose null count and text are still to come. */
interface Draft {
  length: number;
  nullCount: number;
  validity: DeviceBuffer | undefined;
  offsets: DeviceBuffer | undefined;
  values: DeviceBuffer;
}

/** A batch's memory. From its start, a column has its validity, and then values or offsets. */
interface Columns {
  readonly count: number;
  readonly memory: Span;
  readonly starts: readonly number[];
  readonly validityBytes: number;
}

const aligned = (bytes: number): number => roundUp(bytes, BUFFER_ALIGNMENT);

/** Each batch has rows, and its buffers are aligned. It becomes one record batch. */
export async function readRows(
  runtime: Runtime,
  schema: Schema,
  plan: Plan,
  batches: readonly RowBatch<Span>[],
  signal: AbortSignal,
): Promise<RecordBatch[]> {
  if (batches.length === 0) return [];
  using reader = new RowReader(runtime, schema, plan, untilTooFewBytes(plan, batches));
  return await reader.read(signal);
}

/** Where rows outrun their bytes, one so far has a fault. The rest would only take memory. */
function untilTooFewBytes(
  { rowBytes, fixedBytes }: Plan,
  batches: readonly RowBatch<Span>[],
): readonly RowBatch<Span>[] {
  for (const [index, batch] of batches.entries()) {
    const fitting = Math.floor(batch.data.byteLength / (rowBytes ?? fixedBytes));
    if (batch.numRows > fitting)
      return [...batches.slice(0, index), { ...batch, numRows: fitting + 1 }];
  }
  return batches;
}

class RowReader implements Disposable {
  readonly #scratch = new DisposableStack();
  readonly #job: Job;
  /** The job's results have three words for each: its nulls, its text's bytes, and a flag. */
  readonly #chunkCount: number;
  readonly #segments: Segment[] = [];
  #drafts: Draft[] = [];

  constructor(
    private readonly runtime: Runtime,
    private readonly schema: Schema,
    private readonly plan: Plan,
    private readonly batches: readonly RowBatch<Span>[],
  ) {
    const count = batches.length;
    this.#chunkCount = count * schema.length;
    const resultWords = this.#chunkCount * (plan.rowBytes ? 1 : 3);
    this.#job = new Job(runtime, plan, { batches: count, segments: count, resultWords });
    let tableRow = 0;
    for (const { numRows, data, offsets } of batches) {
      this.#segments.push({
        count: numRows,
        tableRow,
        firstChunk: this.#segments.length * schema.length,
        data: data.address,
        dataBytes: data.byteLength,
        offsets: offsets.address,
      });
      tableRow += numRows;
    }
  }

  async read(signal: AbortSignal): Promise<RecordBatch[]> {
    const { runtime, schema, plan } = this;
    const job = this.#job;
    await using stream = runtime.stream();
    const columns = this.#segments.map((segment) => this.#allocateColumns(segment));
    job.setSegments(this.#segments);
    const groupOffsets = this.#launchTiles(stream);
    job.bringBack(stream);
    const done = stream.synchronize();
    // For a wide table this takes about as long as the kernel that runs meanwhile.
    for (const batch of columns) this.#draft(batch);
    await done;
    if (job.fault) throw faultError(schema, plan, job.fault);
    this.#countNulls();
    if (groupOffsets) {
      signal.throwIfAborted();
      await this.#readText(stream, groupOffsets);
      await this.#requireUtf8();
    }

    const drafts = this.#drafts;
    this.#drafts = [];
    return this.#segments.map(({ count, firstChunk }) => ({
      numRows: count,
      columns: drafts.slice(firstChunk, firstChunk + schema.length),
    }));
  }

  [Symbol.dispose](): void {
    this.#drafts.forEach(disposeChunk);
    this.#scratch.dispose();
    this.#job[Symbol.dispose]();
  }

  #allocate(byteLength: number): Span {
    return this.#scratch.use(this.runtime.allocate(byteLength)).span;
  }

  #allocateColumns({ count, firstChunk }: Segment): Columns {
    const { valueBits } = this.plan;
    const { starts, validityBytes, size } = layOutColumns(valueBits, count);
    const memory = this.#allocate(size);
    const { address } = memory;
    for (let column = 0; column < starts.length; column++) {
      const validity = address + (starts[column] as number);
      const buffer = validity + validityBytes;
      this.#job.setChunk(firstChunk + column, buffer, validity, valueBits[column] ? 0 : buffer);
    }
    return { count, memory, starts, validityBytes };
  }

  #draft({ count, memory, starts, validityBytes }: Columns): void {
    const { runtime } = this;
    const { valueBits } = this.plan;
    for (let column = 0; column < starts.length; column++) {
      const start = starts[column] as number;
      const bits = valueBits[column] as number;
      const span = memory.part(start + validityBytes, bufferBytes(bits, count));
      const buffer = new DeviceBuffer(runtime, span);
      this.#drafts.push({
        length: count,
        nullCount: 0,
        validity: new DeviceBuffer(runtime, memory.part(start, Math.ceil(count / 8))),
        offsets: bits ? undefined : buffer,
        values: buffer,
      });
    }
  }

  /** With strings, it returns where each group of them starts. */
  #launchTiles(stream: Stream): Span | undefined {
    const { runtime, plan, batches } = this;
    const job = this.#job;
    const { fields } = job;
    const texts = plan.textColumns.length;
    const groups =
      texts > 0 ? this.#allocate(4 * texts * (fields.groupCount as number)) : undefined;
    fields.nullCounts = job.resultAddress(0);
    if (groups) {
      fields.textBytes = job.resultAddress(this.#chunkCount);
      fields.groups = groups.address;
      fields.positions = this.#allocate(4 * texts * (fields.rowCount as number)).address;
    }
    job.send(stream);
    const bytes = batches.reduce((sum, { numRows }) => sum + numRows * plan.fixedBytes, 0);
    job.launchTiles(stream, groups ? "rowsReadWithText" : "rowsRead", bytes);
    if (!groups) return undefined;

    const partSums = this.#allocate(4 * sumWords(runtime, groups.byteLength / 4));
    const groupOffsets = this.#allocate(groups.byteLength + 4);
    const sums = new Sums(runtime, groups, partSums.address);
    sums.sumParts(stream);
    sums.place(stream, groupOffsets.address);
    return groupOffsets;
  }

  #countNulls(): void {
    const drafts = this.#drafts;
    for (let chunk = 0; chunk < drafts.length; chunk++) {
      const draft = drafts[chunk] as Draft;
      draft.nullCount = this.#job.result(chunk);
      if (draft.nullCount > 0) continue;
      draft.validity?.dispose();
      draft.validity = undefined;
    }
  }

  async #readText(stream: Stream, groupOffsets: Span): Promise<void> {
    const { runtime } = this;
    const { textColumns, textColumnsAt } = this.plan;
    const job = this.#job;
    const bytesOf = (chunk: number): number => job.result(this.#chunkCount + chunk);
    let textBytes = 0;
    for (const { firstChunk } of this.#segments) {
      const size = textColumns.reduce(
        (sum, column) => sum + aligned(bytesOf(firstChunk + column)),
        0,
      );
      const memory = this.#allocate(size);
      let at = 0;
      for (const column of textColumns) {
        const text = memory.part(at, bytesOf(firstChunk + column));
        job.setText(firstChunk + column, text.address, text.byteLength);
        (this.#drafts[firstChunk + column] as Draft).values = new DeviceBuffer(runtime, text);
        at += aligned(text.byteLength);
      }
      textBytes += size;
    }

    job.send(stream);
    const tasks = groupOffsets.byteLength / 4 - 1;
    const blocks = blocksForWarps(runtime.backend.geometry, tasks, WAVES);
    const bytes = textBytes + 4 * textColumns.length * (job.fields.rowCount as number);
    const flags = job.resultAddress(2 * this.#chunkCount);
    const args = [job.planAddress(textColumnsAt), textColumns.length, groupOffsets, flags];
    job.withLongCopies(stream, textBytes, () =>
      job.launch(stream, "rowsReadText", blocks, bytes, args),
    );
    job.bringBack(stream);
    await stream.synchronize();
  }

  /** Only the chunks that may have more than ASCII are looked at again. */
  async #requireUtf8(): Promise<void> {
    const suspects = this.#segments.flatMap(({ firstChunk, tableRow }) =>
      this.plan.textColumns.flatMap((column) => {
        const { name, type } = this.schema[column] as Field;
        const chunk = firstChunk + column;
        if (type !== "utf8" || this.#job.result(2 * this.#chunkCount + chunk) === 0) return [];
        return { ...spansOf(this.#drafts[chunk] as Draft), name, tableRow };
      }),
    );
    const [first] = (await findBadText(this.runtime, suspects))
      .map(({ chunk, row }) => ({ name: chunk.name, row: chunk.tableRow + row }))
      .sort((a, b) => a.row - b.row);
    if (first) throw new RowError(first.row, "its text is not valid UTF-8", first.name);
  }
}

/** Of a column's values, or of a text's offsets. */
function bufferBytes(valueBits: number, rows: number): number {
  return valueBits > 0 ? Math.ceil((valueBits * rows) / 8) : 4 * (rows + 1);
}

function layOutColumns(
  valueBits: Uint8Array,
  rows: number,
): { starts: number[]; validityBytes: number; size: number } {
  const validityBytes = aligned(rows / 8);
  const starts = new Array<number>(valueBits.length);
  let size = 0;
  for (let column = 0; column < starts.length; column++) {
    starts[column] = size;
    size += validityBytes + aligned(bufferBytes(valueBits[column] as number, rows));
  }
  return { starts, validityBytes, size };
}
