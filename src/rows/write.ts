// The order of the kernels that make rows: measure if there are strings, cut, and write.
import { blocksForWarps } from "../device/grid.js";
import type { Stream } from "../device/stream.js";
import { download } from "../memory/copy/download.js";
import type { Access } from "../memory/ordering.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import type { Table } from "../table/table.js";
import type { ColumnChunk, RecordBatch, Schema } from "../table/types.js";
import {
  type BatchSize,
  cutBatches,
  evenPositions,
  measuredPositions,
  mostBatches,
  type Positions,
} from "./batches.js";
import { TASK_ROWS, WIDE_TASK_ROWS } from "./contract.js";
import { faultError } from "./faults.js";
import { Job, type Segment, WAVES } from "./job.js";
import type { Plan } from "./plan.js";
import type { RowBatch } from "./rows.js";
import { Sums, sumWords } from "./sums.js";
import { withTextBands } from "./text-bands.js";

/** With this many strings and wide decimals in a row, a table is measured as a wide one. */
const WIDE_REFERENCES = 33;

export class RowWriter {
  readonly #runtime: Runtime;
  readonly #schema: Schema;
  readonly #numRows: number;
  readonly #job: Job;
  /** One for each record batch that has rows. */
  readonly #sources: Segment[] = [];
  readonly #textBytes: number;

  /** Notes where the columns are, at once, since the caller may then dispose of them. */
  constructor(
    access: Access,
    table: Table,
    private readonly plan: Plan,
    private readonly batchBytes: number,
  ) {
    const { runtime, schema, numRows } = table;
    [this.#runtime, this.#schema, this.#numRows] = [runtime, schema, numRows];
    const batches = table.liveBatches.filter((batch) => batch.numRows > 0);
    const textBytesOf = (column: number): number =>
      batches.reduce(
        (sum, { columns }) => sum + (columns[column] as ColumnChunk).values.byteLength,
        0,
      );
    const meanBytes = (column: number): number => textBytesOf(column) / Math.max(1, numRows);
    this.#textBytes = plan.textColumns.reduce((sum, column) => sum + textBytesOf(column), 0);
    const mostPadding = 7 * (plan.textColumns.length + 1);
    const mostBytes = numRows * (plan.bytesWithoutText + mostPadding) + this.#textBytes;
    const room = {
      batches: batches.length,
      segments: batches.length + mostBatches(numRows, mostBytes, batchBytes),
      resultWords: plan.rowBytes ? 0 : sumWords(runtime, numRows),
    };
    this.#job = access.held.use(
      new Job(runtime, plan.rowBytes ? plan : withTextBands(plan, meanBytes), room),
    );
    let tableRow = 0;
    for (const batch of batches) {
      const firstChunk = this.#sources.length * schema.length;
      this.#describe(access, batch, firstChunk);
      this.#sources.push({ count: batch.numRows, tableRow, firstChunk });
      tableRow += batch.numRows;
    }
  }

  async write(signal: AbortSignal): Promise<RowBatch[]> {
    const { plan } = this;
    const [runtime, job, numRows] = [this.#runtime, this.#job, this.#numRows];
    if (numRows === 0) return [];
    using scratch = new DisposableStack();
    using made = new DisposableStack();
    await using stream = runtime.stream();

    const sums = plan.rowBytes ? undefined : await this.#measure(stream, scratch);
    const positions = sums
      ? this.#positionsOf(sums, signal)
      : evenPositions(numRows, plan.rowBytes ?? 0);
    const sizes = await cutBatches(positions, this.batchBytes, plan.format);
    signal.throwIfAborted();
    const batches = sizes.map(({ numRows, byteLength }) => ({
      numRows,
      offsets: made.use(runtime.allocate(4 * (numRows + 1))),
      data: made.use(runtime.allocate(byteLength)),
    }));
    job.setSegments(segmentsOf(this.#sources, sizes, batches));
    job.send(stream);
    if (sums) this.#placeRows(stream, sums, sizes, batches);
    const kernel = sums ? "rowsWriteWithText" : "rowsWrite";
    job.withLongCopies(stream, this.#textBytes, () =>
      job.launchTiles(stream, kernel, positions.totalBytes),
    );
    if (plan.hasRules) job.bringBack(stream);
    await stream.synchronize();
    this.#requireNoFault();
    made.move();
    return batches;
  }

  // Written for tables of thousands of columns: nothing is allocated for a column.
  #describe(access: Access, { columns }: RecordBatch, firstChunk: number): void {
    const job = this.#job;
    for (let column = 0; column < columns.length; column++) {
      const chunk = columns[column] as ColumnChunk;
      const values = chunk.values.span;
      const validity = chunk.validity?.span;
      const offsets = chunk.offsets?.span;
      access.add(values, "read");
      if (validity) access.add(validity, "read");
      job.setChunk(
        firstChunk + column,
        values.address,
        validity?.address ?? 0,
        offsets?.address ?? 0,
      );
      if (!offsets) continue;
      access.add(offsets, "read");
      job.setText(firstChunk + column, values.address, values.byteLength);
    }
  }

  /** Leaves each row's size on the device, and the sums of their parts on both sides. */
  async #measure(stream: Stream, scratch: DisposableStack): Promise<Sums> {
    const [runtime, job, numRows] = [this.#runtime, this.#job, this.#numRows];
    const references = this.plan.references.length;
    const sizes = scratch.use(runtime.allocate(4 * numRows));
    job.fields.positions = scratch.use(runtime.allocate(4 * (references - 1) * numRows)).address;
    job.setSegments(this.#sources);
    job.send(stream);
    const { geometry } = runtime.backend;
    const isWide = references >= WIDE_REFERENCES;
    const blocks = blocksForWarps(geometry, numRows / (isWide ? WIDE_TASK_ROWS : TASK_ROWS), WAVES);
    job.launch(
      stream,
      isWide ? "rowsMeasureWide" : "rowsMeasure",
      blocks,
      4 * references * numRows,
      [sizes],
    );
    const sums = new Sums(runtime, sizes.span, job.resultAddress(0));
    sums.sumParts(stream);
    job.bringBack(stream);
    await stream.synchronize();
    this.#requireNoFault();
    return sums;
  }

  #positionsOf({ each, parts, lengths }: Sums, signal: AbortSignal): Positions {
    const job = this.#job;
    const partSums: number[] = [];
    for (let part = 0; part < parts; part++) {
      partSums.push(job.result(2 * part) + 2 ** 32 * job.result(2 * part + 1));
    }
    return measuredPositions(this.#numRows, each, partSums, async (part) => {
      const sizes = wordsOf(lengths, part * each, Math.min(each, this.#numRows - part * each));
      return new Uint32Array((await download(this.#runtime, sizes, signal)).buffer);
    });
  }

  #placeRows(stream: Stream, all: Sums, sizes: BatchSize[], batches: RowBatch[]): void {
    sizes.forEach(({ firstRow, numRows }, index) => {
      const lengths = wordsOf(all.lengths, firstRow, numRows);
      const sums = new Sums(this.#runtime, lengths, this.#job.resultAddress(0));
      if (sizes.length > 1) sums.sumParts(stream);
      sums.place(stream, (batches[index] as RowBatch).offsets.address);
    });
  }

  #requireNoFault(): void {
    const { fault } = this.#job;
    if (fault) throw faultError(this.#schema, this.plan, fault);
  }
}

function wordsOf(span: Span, first: number, count: number): Span {
  return span.part(4 * first, 4 * count);
}

/** Cuts the record batches where the batches of rows end. */
function segmentsOf(sources: Segment[], sizes: BatchSize[], batches: RowBatch[]): Segment[] {
  const segments: Segment[] = [];
  let batch = 0;
  for (const source of sources) {
    for (let chunkRow = 0; chunkRow < source.count;) {
      const { firstRow, numRows } = sizes[batch] as BatchSize;
      const { data, offsets } = batches[batch] as RowBatch;
      const tableRow = source.tableRow + chunkRow;
      const batchRow = tableRow - firstRow;
      const count = Math.min(source.count - chunkRow, numRows - batchRow);
      segments.push({
        count,
        tableRow,
        firstChunk: source.firstChunk,
        chunkRow,
        batchRow,
        data: data.address,
        offsets: offsets.address,
      });
      chunkRow += count;
      if (batchRow + count === numRows) batch++;
    }
  }
  return segments;
}
