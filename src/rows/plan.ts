// Everything about a conversion that follows from the types alone, as the kernels read it.
import { UsageError } from "../base/errors.js";
import { typeInfo } from "../table/data-type.js";
import type { Field, Schema } from "../table/types.js";
import { referenceItems, tilingOf } from "./bands.js";
import { BAND, ITEM, RULE } from "./contract.js";
import type { Direction, RowFormat, Rule } from "./encodings.js";
import { type Layout, layoutOf } from "./layout.js";

export interface Plan extends Layout {
  readonly direction: Direction;
  /** What each column takes for a row. Strings have 0. */
  readonly valueBits: Uint8Array;
  readonly tileRows: number;
  readonly bandCount: number;
  /** Whether a value can be one that the other side does not hold. */
  readonly hasRules: boolean;
  /** The bands' items, and then these. */
  readonly words: Uint32Array;
  readonly referencesAt: number;
  readonly rulesAt: number;
  readonly textColumnsAt: number;
  readonly bandsAt: number;
}

/** A program converts many tables of a few schemas. Each plan has the last one that it was for. */
const recent: { readonly plan: Plan; schema: Schema }[] = [];
const MOST_RECENT = 16;

/** The schema is frozen. */
export function planFor(schema: Schema, format: RowFormat, direction: Direction): Plan {
  for (const known of recent) {
    const { plan } = known;
    if (plan.format !== format || plan.direction !== direction) continue;
    if (known.schema !== schema && !haveSameTypes(known.schema, schema)) continue;
    known.schema = schema;
    return plan;
  }
  if (schema.length === 0) throw new UsageError("rows need at least one column");
  const plan = makePlan(schema, format, direction);
  if (recent.unshift({ plan, schema }) > MOST_RECENT) recent.pop();
  return plan;
}

function haveSameTypes(a: Schema, b: Schema): boolean {
  return a.length === b.length && a.every(({ type }, column) => type === b[column]?.type);
}

function makePlan(schema: Schema, format: RowFormat, direction: Direction): Plan {
  const layout = layoutOf(schema, format, direction);
  const { bands, tileRows } = tilingOf(layout, direction);
  const references = direction === "write" ? referenceItems(layout) : [];
  const items = bands.flatMap((band) => band.items).concat(references);
  const rules = [...new Set(items.flatMap(({ rule }) => rule ?? []))];
  const referencesAt = (items.length - references.length) * ITEM.words;
  const rulesAt = items.length * ITEM.words;
  const textColumnsAt = rulesAt + rules.length * RULE.words;
  const bandsAt = textColumnsAt + layout.textColumns.length;
  const words = new Uint32Array(bandsAt + bands.length * BAND.words);

  let firstItem = 0;
  bands.forEach((band, index) => {
    BAND.write(words, bandsAt + index * BAND.words, {
      ...band,
      firstItem,
      items: band.items.length,
    });
    firstItem += band.items.length;
  });
  const ruleIndices = new Map(rules.map((rule, index) => [rule, index]));
  const itemRecords = items.map(({ codec, column, at, nullBit, rule, reference }) => {
    return { codec, column, at, nullBit, rule: rule && ruleIndices.get(rule), reference };
  });
  ITEM.writeAll(words, 0, itemRecords);
  RULE.writeAll(words, rulesAt, rules.map(ruleRecord));
  words.set(layout.textColumns, textColumnsAt);
  return {
    ...layout,
    direction,
    valueBits: Uint8Array.from(schema, valueBitsOf),
    tileRows,
    bandCount: bands.length,
    hasRules: rules.length > 0,
    words,
    referencesAt,
    rulesAt,
    textColumnsAt,
    bandsAt,
  };
}

function valueBitsOf({ type }: Field): number {
  const { kind, size } = typeInfo(type);
  return kind === "text" ? 0 : kind === "bool" ? 1 : 8 * size;
}

function ruleRecord({ most, isSigned, ...numbers }: Rule): Record<string, number> {
  const word = (index: number): number => Number(BigInt.asUintN(32, most >> BigInt(32 * index)));
  const words = { most0: word(0), most1: word(1), most2: word(2), most3: word(3) };
  return { ...numbers, ...words, isSigned: Number(isSigned) };
}
