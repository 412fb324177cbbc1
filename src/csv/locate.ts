// The lines and the text of some fields, for messages.
import { excerpt } from "../base/text.js";
import { blocksForWarps } from "../device/grid.js";
import { NONE } from "../device/kernels/record.js";
import type { Stream } from "../device/stream.js";
import { RecordArray } from "../memory/record-array.js";
import type { ReadContext } from "./context.js";
import { LANDMARK } from "./contract.js";
import type { Rows } from "./rows.js";

export interface Cell {
  readonly row: number;
  /** In the file. NONE is the whole record, where the rows are all the window's records. */
  readonly column: number;
}

export interface Sighting {
  readonly line: number;
  /** Its start, fit to print. */
  readonly text: string;
}

/** A warp counts the lines between two landmarks, so this many more share out a long way. */
const WAYPOINTS = 512;
const ROWS_PER_WAYPOINT = 64;
const { at } = LANDMARK;

export async function locate(
  { runtime, kernels }: ReadContext,
  stream: Stream,
  { scanned, starts }: Rows,
  cells: readonly Cell[],
  /** Without it, only the text is right, and takes no pass over the window. */
  countsLines = true,
): Promise<Map<Cell, Sighting>> {
  const lastRow = countsLines ? cells.reduce((last, { row }) => Math.max(last, row), 0) : 0;
  const step = Math.max(ROWS_PER_WAYPOINT, Math.ceil(lastRow / WAYPOINTS));
  const waypoints: Cell[] = [];
  for (let row = 0; row < lastRow; row += step) waypoints.push({ row, column: 0 });
  const columnOf = ({ column }: Cell): number => (column === NONE ? 0 : column);
  const ordered = [...waypoints, ...cells].sort(
    (a, b) => a.row - b.row || columnOf(a) - columnOf(b),
  );

  using landmarks = new RecordArray(runtime, LANDMARK, ordered.length);
  ordered.forEach(({ row, column }, index) => {
    landmarks.set(index, at.row, row);
    landmarks.set(index, at.column, column);
  });
  landmarks.send(stream);
  const blocks = blocksForWarps(runtime.backend.geometry, ordered.length);
  const bytes = (scanned.text.byteLength * lastRow) / scanned.summary.records;
  const args = [...scanned.window, scanned.fieldStarts, starts, landmarks.onDevice, ordered.length];
  stream.launch(kernels.csvLocate, { blocks, bytes }, [...args, Number(countsLines)]);
  await landmarks.fetch(stream);

  const decoder = new TextDecoder();
  const sightings = new Map<Cell, Sighting>();
  const wanted = new Set(cells);
  let { line } = scanned.start;
  ordered.forEach((cell, index) => {
    line += landmarks.get(index, at.lineEnds);
    if (!wanted.has(cell)) return;
    const text = landmarks.bytes(index, at.text, landmarks.get(index, at.length));
    sightings.set(cell, { line, text: excerpt(decoder.decode(text)) });
  });
  return sightings;
}

export async function locateOne(
  context: ReadContext,
  stream: Stream,
  rows: Rows,
  cell: Cell,
  countsLines = true,
): Promise<Sighting> {
  return (await locate(context, stream, rows, [cell], countsLines)).get(cell) as Sighting;
}
