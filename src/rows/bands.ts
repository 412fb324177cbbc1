// Cuts a row into bands, so that a tile of one band fits a block's shared memory.
import { rangesOf, roundUp } from "../base/bytes.js";
import { NONE } from "../device/kernels/record.js";
import {
  type BAND,
  CODEC,
  MOST_BAND_ITEMS,
  MOST_ROWS_WITH_REFERENCES,
  TASK_ROWS,
  TILE_WORDS,
} from "./contract.js";
import type { Direction, Rule } from "./encodings.js";
import { isReference, type Layout, WIDE_DECIMAL_BYTES } from "./layout.js";

/** A column's slot, or the null bits of up to 32 columns from `column` on. */
export interface Item {
  readonly codec: number;
  readonly column: number;
  readonly at: number;
  readonly bytes: number;
  readonly rule?: Rule;
  readonly nullBit?: number;
}

/** Its items' positions count from the start of the tile's row. */
export interface Band extends Partial<Record<Exclude<BandField, "items">, number>> {
  readonly items: readonly Item[];
  readonly stride: number;
}

type BandField = (typeof BAND.fields)[number];

export interface Tiling {
  readonly bands: readonly Band[];
  readonly tileRows: number;
}

/** Strings are written by a lane to a row, and with fewer rows than this some warps would idle. */
const LEAST_ROWS_WITH_REFERENCES = Math.max(TASK_ROWS, Number(process.env.T_REF ?? 256));

export function tilingOf(layout: Layout, direction: Direction): Tiling {
  const { hasReferences } = layout;
  const leastRows = hasReferences && direction === "write" ? LEAST_ROWS_WITH_REFERENCES : TASK_ROWS;
  const mostWords = (Math.floor(TILE_WORDS / leastRows) - 1) | 1;
  const bands = (direction === "write" ? writingBands : readingBands)(layout, mostWords);

  // Narrow rows make tall tiles, so that every tile has about the same bytes.
  const widest = bands.reduce((most, { stride }) => Math.max(most, stride), 1);
  const fitting = Math.min(
    TILE_WORDS / widest,
    hasReferences ? MOST_ROWS_WITH_REFERENCES : Infinity,
  );
  return { bands, tileRows: fitting - (fitting % TASK_ROWS) };
}

function slotItems({ slots }: Layout): Item[] {
  return slots.map(({ column, at, encoding: { codec, slotBytes, rule } }) => {
    return { codec, column, at, bytes: slotBytes, rule };
  });
}

/** How far a cut moves back, to where two bands share no word. */
const MOST_BYTES_GIVEN_UP = 32;

/** Runs of items, each as long as `fits(first, last)` allows. */
function runsOf(items: readonly Item[], fits: (first: Item, last: Item) => boolean): Item[][] {
  const runs: Item[][] = [];
  for (let first = 0; first < items.length; ) {
    const window = items.slice(first, first + MOST_BAND_ITEMS + 1);
    const isPast = (item: Item, index: number): boolean =>
      index === MOST_BAND_ITEMS || !fits(window[0] as Item, item);
    const past = window.findIndex(isPast);
    const cutAt = window[past]?.at ?? 0;
    const aligned = window.findLastIndex(
      ({ at }, index) => index <= past && at % 8 === 0 && cutAt - at <= MOST_BYTES_GIVEN_UP,
    );
    const count = past < 0 ? window.length : aligned > 0 ? aligned : past;
    runs.push(window.slice(0, count));
    first += count;
  }
  return runs;
}

const wordOf = (byte: number): number => Math.floor(byte / 8);

/** Together they cover each byte of the row's fixed part once, padding included. */
function writingBands(layout: Layout, mostWords: number): Band[] {
  const { slots, nullsAt, fixedBytes, hasReferences, textColumns } = layout;
  const nullItems = Array.from(rangesOf(slots.length, 32), ({ offset, length }) => ({
    codec: CODEC.NULLS,
    column: offset,
    at: nullsAt + offset / 8,
    bytes: Math.ceil(length / 8),
  }));
  const items: Item[] = [...slotItems(layout), ...nullItems].sort((a, b) => a.at - b.at);
  const end = hasReferences ? fixedBytes : roundUp(fixedBytes, 8);
  const endOf = new Map(items.map((item, index) => [item, items[index + 1]?.at ?? end]));
  const wordsOf = (first: Item, last: Item): number =>
    Math.ceil((endOf.get(last) as number) / 8) - wordOf(first.at);
  const runs = runsOf(items, (first, last) => wordsOf(first, last) <= mostWords);

  const refers = ({ codec }: Item): boolean => isReference(codec);
  const lastWithReferences = runs.findLast((run) => run.some(refers));
  let [cursor, textBands] = [fixedBytes, 0];
  return runs.map((run) => {
    const [first, last] = [run[0] as Item, run.at(-1) as Item];
    const references = run.filter(refers);
    const band = {
      items: [...references, ...run.filter((item) => !refers(item))].map((item) => ({
        ...item,
        at: item.at - 8 * wordOf(first.at),
      })),
      firstByte: first.at,
      bytes: (endOf.get(last) as number) - first.at,
      stride: wordsOf(first, last) | 1,
      references: references.length,
      cursor,
      textBand: references.length > 0 && textColumns.length > 0 ? textBands++ : NONE,
      endsRow: Number(run === lastWithReferences),
    };
    cursor += WIDE_DECIMAL_BYTES * run.filter(({ codec }) => codec === CODEC.WIDE_DECIMAL).length;
    return band;
  });
}

/** Each has whole words: those of its slots, and those of its columns' null bits. */
function readingBands(layout: Layout, mostWords: number): Band[] {
  const nullBitOf = ({ column }: Item): number => 8 * layout.nullsAt + column;
  const shapeOf = (
    first: Item,
    last: Item,
  ): Record<"start" | "words" | "gapAt" | "gap", number> => {
    const slots = [wordOf(first.at), Math.ceil((last.at + last.bytes) / 8)] as const;
    const nulls = [wordOf(nullBitOf(first) / 8), wordOf(nullBitOf(last) / 8) + 1] as const;
    const [front, back] = slots[0] <= nulls[0] ? [slots, nulls] : [nulls, slots];
    const gap = Math.max(0, back[0] - front[1]);
    const words = Math.max(front[1], back[1]) - front[0] - gap;
    return { start: front[0], words, gapAt: front[1] - front[0], gap };
  };
  const runs = runsOf(slotItems(layout), (first, last) => shapeOf(first, last).words <= mostWords);
  return runs.map((run) => {
    const { start, words, gapAt, gap } = shapeOf(run[0] as Item, run.at(-1) as Item);
    const inTile = (byte: number): number =>
      byte - 8 * (wordOf(byte) - start >= gapAt ? start + gap : start);
    const items = run.map((item) => {
      return { ...item, at: inTile(item.at), nullBit: 8 * inTile(nullBitOf(item) / 8) };
    });
    return { items, firstByte: 8 * start, bytes: 8 * words, stride: words | 1, gapAt, gap };
  });
}
