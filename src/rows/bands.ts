// Cuts a row into bands, so that a tile of one band fits a block's shared memory.
import { rangesOf } from "../base/bytes.js";
import {
  type BAND,
  CODEC,
  MOST_BAND_ITEMS,
  MOST_ROWS_WITH_TEXT,
  TASK_ROWS,
  TILE_WORDS,
} from "./contract.js";
import type { Direction, Rule } from "./encodings.js";
import { type Layout, WIDE_DECIMAL_BYTES } from "./layout.js";

/** Some bytes of a row, and the column that they come from; see ITEM in contract.ts. */
export interface Item {
  readonly codec: number;
  readonly column: number;
  readonly at: number;
  readonly bytes: number;
  readonly rule?: Rule;
  readonly nullBit?: number;
  readonly reference?: number;
}

export interface Band extends Partial<Record<Exclude<BandField, "items">, number>> {
  readonly items: Item[];
  readonly stride: number;
}

type BandField = (typeof BAND.fields)[number];

export interface Tiling {
  readonly bands: readonly Band[];
  readonly tileRows: number;
}

const MOST_BAND_WORDS = (Math.floor(TILE_WORDS / TASK_ROWS) - 1) | 1;

export function tilingOf(layout: Layout, direction: Direction): Tiling {
  const bands = (direction === "write" ? writingBands : readingBands)(layout);
  // Warps take the items in turn, and finish together if the slowest come first.
  for (const { items } of bands) items.sort((a, b) => b.codec - a.codec);
  const widest = bands.reduce((most, { stride }) => Math.max(most, stride), 1);
  return { bands, tileRows: tileRowsFor(layout, widest) };
}

/** Narrow rows make tall tiles, so that every tile has about the same bytes. */
export function tileRowsFor({ rowBytes }: Layout, rowWords: number): number {
  const fitting = Math.min(TILE_WORDS / rowWords, rowBytes ? Infinity : MOST_ROWS_WITH_TEXT);
  return Math.max(1, Math.floor(fitting / TASK_ROWS)) * TASK_ROWS;
}

/** The columns in `numbered` get their place in it as their `reference`. */
function slotItems({ slots }: Layout, numbered: readonly number[]): Item[] {
  const references = new Map(numbered.map((column, index) => [column, index]));
  return slots.map(({ column, at, encoding: { codec, slotBytes, rule } }) => {
    return { codec, column, at, bytes: slotBytes, rule, reference: references.get(column) };
  });
}

/** What the slots refer to. Its place is right if there are no strings. */
export function referenceItems({ references, fixedBytes }: Layout): Item[] {
  return references.map(({ column, encoding: { codec, rule } }, reference) => ({
    codec: codec === CODEC.TEXT ? codec : CODEC.DECIMAL_BYTES,
    column,
    at: fixedBytes + WIDE_DECIMAL_BYTES * reference,
    bytes: WIDE_DECIMAL_BYTES,
    rule,
    reference,
  }));
}

/** How far a cut moves back, to where two bands share no word. */
const MOST_BYTES_GIVEN_UP = 32;

/** Runs of items, each as long as `fits(first, last)` allows. */
function runsOf(
  items: readonly Item[],
  fits: (first: Item, last: Item) => boolean,
  alignment = 8,
): Item[][] {
  const runs: Item[][] = [];
  for (let first = 0; first < items.length;) {
    const window = items.slice(first, first + MOST_BAND_ITEMS + 1);
    const isPast = (item: Item, index: number): boolean =>
      index === MOST_BAND_ITEMS || !fits(window[0] as Item, item);
    const past = window.findIndex(isPast);
    const cutAt = window[past]?.at ?? 0;
    const aligned = window.findLastIndex(
      ({ at }, index) => index <= past && at % alignment === 0 && cutAt - at <= MOST_BYTES_GIVEN_UP,
    );
    const count = past < 0 ? window.length : aligned > 0 ? aligned : past;
    runs.push(window.slice(0, count));
    first += count;
  }
  return runs;
}

const wordOf = (byte: number): number => Math.floor(byte / 8);

const SECTOR_BYTES = 32;

/** Stores to parts of a sector are slow, so rows of one size get even bands of whole sectors. */
function writingWidth(rowBytes: number | undefined): { most: number; alignment: number } {
  if (!rowBytes || rowBytes <= 8 * MOST_BAND_WORDS) return { most: MOST_BAND_WORDS, alignment: 8 };
  const sectors = rowBytes / SECTOR_BYTES;
  const bands = Math.ceil(sectors / Math.floor((8 * MOST_BAND_WORDS) / SECTOR_BYTES));
  return { most: (Math.ceil(sectors / bands) * SECTOR_BYTES) / 8, alignment: SECTOR_BYTES };
}

/** Together they cover each byte before the strings once, padding included. */
function writingBands(layout: Layout): Band[] {
  const { slots, nullsAt, fixedBytes, rowBytes, references } = layout;
  const nullItems = Array.from(rangesOf(slots.length, 32), ({ offset, length }) => ({
    codec: CODEC.NULLS,
    column: offset,
    at: nullsAt + offset / 8,
    bytes: Math.ceil(length / 8),
  }));
  const items: Item[] = [
    ...slotItems(
      layout,
      references.map(({ column }) => column),
    ),
    ...nullItems,
    ...(rowBytes ? referenceItems(layout) : []),
  ].sort((a, b) => a.at - b.at);
  const ends = new Map(items.map((item, index) => [item, items[index + 1]?.at]));
  const endOf = (item: Item): number => ends.get(item) ?? rowBytes ?? fixedBytes;
  const wordsOf = (first: Item, last: Item): number =>
    Math.ceil(endOf(last) / 8) - wordOf(first.at);
  const { most, alignment } = writingWidth(rowBytes);
  return runsOf(items, (first, last) => wordsOf(first, last) <= most, alignment).map((run) => {
    const [first, last] = [run[0] as Item, run.at(-1) as Item];
    const stride = wordsOf(first, last) | 1;
    return { items: run, firstByte: first.at, bytes: endOf(last) - first.at, stride };
  });
}

/** Each has whole words: those of its slots, and those of its columns' null bits. */
function readingBands(layout: Layout): Band[] {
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
  const runs = runsOf(
    slotItems(layout, layout.textColumns),
    (first, last) => shapeOf(first, last).words <= MOST_BAND_WORDS,
  );
  let decimals = 0;
  return runs.map((run) => {
    const { start, words, gapAt, gap } = shapeOf(run[0] as Item, run.at(-1) as Item);
    const inTile = (byte: number): number =>
      byte - 8 * (wordOf(byte) - start >= gapAt ? start + gap : start);
    const items = run.map((item) => {
      return { ...item, at: inTile(item.at), nullBit: 8 * inTile(nullBitOf(item) / 8) };
    });
    const firstReference = decimals;
    if (layout.rowBytes) decimals += run.filter(({ codec }) => codec === CODEC.WIDE_DECIMAL).length;
    const place = { firstByte: 8 * start, bytes: 8 * words, stride: words | 1, gapAt, gap };
    return { items, ...place, firstReference, references: decimals - firstReference };
  });
}
