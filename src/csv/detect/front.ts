// Reads as much of a file's front as it takes to find its table.
import { MiB } from "../../base/bytes.js";
import { FRONT_BYTES, type OpenText } from "../../io/text-input.js";
import { MAX_RECORD_BYTES } from "../contract.js";
import type { Settings } from "../options.js";
import { findDelimited } from "./delimiter.js";
import { type Front, type FrontRecord, mayBeTitle, type Place } from "./records.js";
import { type FoundTable, findTable } from "./table.js";

const BYTE_ORDER_MARK = "\xef\xbb\xbf";
const SEPARATOR_LINE = /^"?sep=([^"\r\n\x80-\xff])"?[,;\t]*(\r\n?|\n)/i;
const GROWTH = 16;
const ROWS_WANTED = 2;

/** The table's positions count from `origin`. */
export interface Detection {
  readonly table: FoundTable;
  readonly front: Front;
  readonly origin: number;
}

async function frontAt(
  { source, front }: OpenText,
  position: number,
  length: number,
  signal: AbortSignal,
): Promise<Front> {
  const isKnown = front && position === 0 && length === FRONT_BYTES;
  const bytes = isKnown ? front : await source.peek(position, length, signal);
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
  return { text, isWhole: position + bytes.length >= source.size };
}

/** Where the line after `count` lines starts, or else the end of the text. */
async function afterLines(open: OpenText, count: number, signal: AbortSignal): Promise<number> {
  const lineEnd = /\r\n?|\n/g;
  let [position, left] = [0, count];
  while (left > 0 && position < open.source.size) {
    const { text, isWhole } = await frontAt(open, position, position ? MiB : FRONT_BYTES, signal);
    const whole = isWhole ? text : text.replace(/\r$/, "");
    while (left > 0 && lineEnd.test(whole)) left--;
    position += left > 0 ? whole.length : lineEnd.lastIndex;
  }
  return position;
}

export async function detect(
  open: OpenText,
  settings: Settings,
  signal: AbortSignal,
): Promise<Detection> {
  const { skipRows } = settings;
  const origin = await afterLines(open, skipRows ?? 0, signal);
  for (let length = FRONT_BYTES; ; length = Math.min(GROWTH * length, MAX_RECORD_BYTES + MiB)) {
    const front = await frontAt(open, origin, length, signal);
    const marked = origin === 0 && front.text.startsWith(BYTE_ORDER_MARK) ? 3 : 0;
    const hint = skipRows ? null : SEPARATOR_LINE.exec(front.text.slice(marked));
    const start: Place = {
      position: marked + (hint?.[0].length ?? 0),
      line: (skipRows ?? 0) + (hint ? 2 : 1),
    };
    const delimiter = settings.delimiter ?? hint?.[1];
    const table = delimiter
      ? findTable(front, start, delimiter, settings)
      : findDelimited(front, start, settings);
    if (!table.cutAt || length > mostBytesFor(table, settings)) {
      return { table, front, origin };
    }
  }
}

/** The less that a front has shown, the further it is worth reading. */
function mostBytesFor({ grid, titles, headerRows, width }: FoundTable, settings: Settings): number {
  if (grid.length < Math.max(settings.headerRows ?? 0, 1)) return MAX_RECORD_BYTES;
  const rows = grid.length - titles - headerRows;
  // Lines of one field, or remarks, may all be titles.
  const mayBeTitles =
    (width === 1 && grid.length < 20) || mayBeTitle(grid.records.at(-1) as FrontRecord);
  return rows < ROWS_WANTED || mayBeTitles ? MiB : 0;
}
