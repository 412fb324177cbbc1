// Chooses which of a window's records are rows of the table.
import { blocksForLanes } from "../device/grid.js";
import { NONE } from "../device/kernels/record.js";
import type { Argument, Stream } from "../device/stream.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import { RecordArray } from "../memory/record-array.js";
import type { ReadContext } from "./context.js";
import { BAD_ROWS, ROW_COUNTS } from "./contract.js";
import type { Scanned } from "./scanner.js";

/** Neighbouring rows of one window, which keep its text and index on the device. */
export class Rows implements Disposable {
  constructor(
    readonly scanned: Scanned,
    /** The index of each row's first field, and of the one past its last if some rows are short. */
    readonly starts: DeviceBuffer,
    private readonly ends: DeviceBuffer | undefined,
    private readonly held: DisposableStack,
  ) {}

  /** Takes over the buffers. */
  static of(scanned: Scanned, starts: DeviceBuffer, ends?: DeviceBuffer): Rows {
    const held = new DisposableStack();
    for (const buffer of ends ? [starts, ends] : [starts]) held.use(buffer);
    held.use(scanned.retain());
    return new Rows(scanned, starts, ends, held);
  }

  get count(): number {
    return this.starts.byteLength / 4;
  }

  /** The first arguments of the kernels that read cells. */
  get args(): Argument[] {
    const { window, fieldStarts, format } = this.scanned;
    return [...window, fieldStarts, this.starts, this.ends ?? 0, format.width, this.count];
  }

  part(first: number, count: number): Rows {
    const [start, end] = [4 * first, 4 * Math.min(first + count, this.count)];
    return Rows.of(this.scanned, this.starts.slice(start, end), this.ends?.slice(start, end));
  }

  [Symbol.dispose](): void {
    this.held.dispose();
  }
}

export interface ChosenRows {
  readonly rows: Rows;
  /** How many records were skipped for their width, and the first of them. */
  readonly badRows: number;
  readonly firstBadRecord: number;
}

/** The first `most` rows among the window's finished records. */
export async function chooseRows(
  { runtime, kernels }: ReadContext,
  stream: Stream,
  scanned: Scanned,
  most: number,
): Promise<ChosenRows> {
  const { window, fieldStarts, recordStarts, rowsPerBlock, format } = scanned;
  const { records, finishedRecords, firstUneven } = scanned.summary;
  const mostRows = Math.min(most, finishedRecords);
  if (firstUneven >= mostRows) {
    const rows = Rows.of(scanned, recordStarts.slice(0, 4 * mostRows));
    return { rows, badRows: 0, firstBadRecord: NONE };
  }

  using starts = runtime.allocate(4 * mostRows);
  using ends = format.badRows === BAD_ROWS.PAD ? runtime.allocate(4 * mostRows) : undefined;
  using counts = RecordArray.of(runtime, ROW_COUNTS, [{ firstBadRecord: NONE }]);
  counts.send(stream);
  const launch = { blocks: blocksForLanes(runtime.backend.geometry, records), bytes: 16 * records };
  stream.launch(kernels.csvListRows, launch, [
    ...[...window, fieldStarts, recordStarts, format.width, format.badRows, rowsPerBlock],
    ...[records, finishedRecords, mostRows, starts, ends ?? 0, counts.onDevice],
  ]);
  await counts.fetch(stream);
  const { rows, ...bad } = counts.read(0);
  return { rows: Rows.of(scanned, starts.slice(0, 4 * rows), ends?.slice(0, 4 * rows)), ...bad };
}
