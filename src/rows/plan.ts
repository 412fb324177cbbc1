// Everything about a conversion that follows from the types alone, as the kernels read it.
import { UsageError } from "../base/errors.js";
import { NONE } from "../device/kernels/record.js";
import { typeInfo } from "../table/data-type.js";
import type { Field, Schema } from "../table/types.js";
import { tilingOf } from "./bands.js";
import { BAND, ITEM, RULE } from "./contract.js";
import type { Direction, RowFormat, Rule } from "./encodings.js";
import { type Layout, layoutOf } from "./layout.js";

export interface Plan extends Layout {
  readonly direction: Direction;
  readonly types: readonly string[];
  /** What each column takes for a row. Strings have 0. */
  readonly valueBits: Uint8Array;
  readonly tileRows: number;
  readonly bandCount: number;
  readonly textBands: number;
  /** Whether a value can be one that the other side does not hold. */
  readonly hasRules: boolean;
  /** The bands, and then these. */
  readonly words: Uint32Array;
  readonly itemsAt: number;
  readonly rulesAt: number;
  readonly textColumnsAt: number;
}

/** A program converts many tables of a few schemas. */
const recent: Plan[] = [];
const MOST_RECENT = 16;

export function planFor(schema: Schema, format: RowFormat, direction: Direction): Plan {
  for (const plan of recent) {
    if (plan.format === format && plan.direction === direction && hasTypes(schema, plan.types)) {
      return plan;
    }
  }
  if (schema.length === 0) throw new UsageError("rows need at least one column");
  const plan = makePlan(schema, format, direction);
  if (recent.unshift(plan) > MOST_RECENT) recent.pop();
  return plan;
}

function hasTypes(schema: Schema, types: readonly string[]): boolean {
  if (schema.length !== types.length) return false;
  for (let column = 0; column < types.length; column++) {
    if ((schema[column] as Field).type !== types[column]) return false;
  }
  return true;
}

function makePlan(schema: Schema, format: RowFormat, direction: Direction): Plan {
  const layout = layoutOf(schema, format, direction);
  const { bands, tileRows } = tilingOf(layout, direction);
  const items = bands.flatMap((band) => band.items);
  const rules = [...new Set(items.flatMap(({ rule }) => rule ?? []))];
  const itemsAt = bands.length * BAND.words;
  const rulesAt = itemsAt + items.length * ITEM.words;
  const textColumnsAt = rulesAt + rules.length * RULE.words;
  const words = new Uint32Array(textColumnsAt + layout.textColumns.length);

  let firstItem = 0;
  bands.forEach((band, index) => {
    BAND.write(words, index * BAND.words, { ...band, firstItem, items: band.items.length });
    firstItem += band.items.length;
  });
  const [ruleIndices, textIndices] = [indicesOf(rules), indicesOf(layout.textColumns)];
  const itemRecords = items.map(({ codec, column, at, nullBit, rule }) => {
    const text = textIndices.get(column);
    return { codec, column, at, nullBit, rule: rule && ruleIndices.get(rule), text };
  });
  ITEM.writeAll(words, itemsAt, itemRecords);
  RULE.writeAll(words, rulesAt, rules.map(ruleRecord));
  words.set(layout.textColumns, textColumnsAt);
  return {
    ...layout,
    direction,
    types: schema.map(({ type }) => type),
    valueBits: Uint8Array.from(schema, valueBitsOf),
    tileRows,
    bandCount: bands.length,
    textBands: bands.filter(({ textBand = NONE }) => textBand !== NONE).length,
    hasRules: rules.length > 0,
    words,
    itemsAt,
    rulesAt,
    textColumnsAt,
  };
}

function valueBitsOf({ type }: Field): number {
  const { kind, size } = typeInfo(type);
  return kind === "text" ? 0 : kind === "bool" ? 1 : 8 * size;
}

function indicesOf<T>(values: readonly T[]): Map<T, number> {
  return new Map(values.map((value, index) => [value, index]));
}

function ruleRecord({ most, isSigned, ...numbers }: Rule): Record<string, number> {
  const word = (index: number): number => Number(BigInt.asUintN(32, most >> BigInt(32 * index)));
  const words = { most0: word(0), most1: word(1), most2: word(2), most3: word(3) };
  return { ...numbers, ...words, isSigned: Number(isSigned) };
}
