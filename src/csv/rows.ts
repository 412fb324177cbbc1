// Chooses which of a window's records are rows of the table.
import { blocksForLanes } from "../device/grid.js";
import type { Stream } from "../device/stream.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import type { ReadContext } from "./context.js";
import type { Scanned } from "./scan.js";

export interface Rows extends Disposable {
  readonly scanned: Scanned;
  /** The index of each row's first field. */
  readonly starts: DeviceBuffer;
  readonly count: number;
  readonly columns: number;
}

function rowsOf(scanned: Scanned, starts: DeviceBuffer, columns: number): Rows {
  const count = starts.byteLength / 4;
  return { scanned, starts, count, columns, [Symbol.dispose]: () => starts.dispose() };
}

/** The first record that is not blank. The window must have one. */
export function headerRow(scanned: Scanned): Rows {
  const { firstFilled, firstWidth } = scanned.summary;
  const starts = scanned.recordStarts.slice(4 * firstFilled, 4 * (firstFilled + 1));
  return rowsOf(scanned, starts, firstWidth);
}

/**
 * Every record but the blank lines. In a one-column file those between values are rows too, so
 * `followsValue` tells whether an earlier window had one. The window must have a filled record.
 */
export function dataRows(
  { runtime, kernels }: ReadContext,
  stream: Stream,
  scanned: Scanned,
  columns: number,
  followsValue: boolean,
): Rows {
  const { text, fieldStarts, recordStarts, filledPerBlock } = scanned;
  const { records, filled, firstFilled, pastFilled } = scanned.summary;
  if (columns === 1 || filled === pastFilled - firstFilled) {
    const first = columns === 1 && followsValue ? 0 : firstFilled;
    return rowsOf(scanned, recordStarts.slice(4 * first, 4 * pastFilled), columns);
  }
  const starts = runtime.allocate(4 * filled);
  const launch = { blocks: blocksForLanes(runtime.backend.geometry, records), bytes: 16 * records };
  const args = [text, fieldStarts, recordStarts, records, filledPerBlock, starts];
  stream.launch(kernels.csvDropBlanks, launch, args);
  return rowsOf(scanned, starts, columns);
}

export function firstRows(rows: Rows, most: number): Rows {
  return rowsOf(rows.scanned, rows.starts.slice(0, 4 * Math.min(most, rows.count)), rows.columns);
}
