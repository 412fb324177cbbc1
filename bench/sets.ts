// The benchmark's files. Each is one random block of up to 64 MiB, repeated to the size asked for.
import { closeSync, openSync, writeFileSync } from "node:fs";
import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { MiB } from "#colfeed/base/bytes.js";

const generator = xoroshiro128plus(1);
const random = (): number => uniformFloat64(generator);
const between = (least: number, past: number): number =>
  least + Math.floor(random() * (past - least));
const padded = (past: number, width: number): string =>
  String(between(0, past)).padStart(width, "0");
const pick = (items: ArrayLike<string>): string => items[between(0, items.length)] as string;

function text(shortest: number, longest: number, alphabet = "abcdefghijklmnopqrstuvwxyz"): string {
  const bytes = Buffer.allocUnsafe(between(shortest, longest + 1));
  for (let i = 0; i < bytes.length; i++)
    bytes[i] = alphabet.charCodeAt(between(0, alphabet.length));
  return bytes.toString("latin1");
}

/** Columns cycle through 8, 16, 32 and 63 bits. */
function integer(column: number): string {
  const bound = 2 ** ([7, 15, 31, 31][column % 4] as number);
  const value = between(-bound, bound);
  return String(column % 4 < 3 ? value : (BigInt(value) << 31n) + BigInt(between(0, 2 ** 31)));
}

/** Columns alternate between the shortest spellings of float32 and float64 values. */
function float(column: number): string {
  const normal = Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const value = normal * 10 ** between(-3, 7);
  if (column % 2 === 1) return String(value);
  const single = Math.fround(value);
  let digits = 6;
  while (Math.fround(Number(single.toPrecision(digits))) !== single) digits++;
  return String(Number(single.toPrecision(digits)));
}

const timestamp = (): string =>
  new Date(between(0, 2e12)).toISOString().replace("T", " ").slice(0, -1);
const duration = (): string =>
  `${between(0, 9999)} days ${padded(24, 2)}:${padded(60, 2)}:${padded(60, 2)}.${padded(1000, 3)}`;
const positive = (past: number) => (): string => String(between(1, past));
const money = (past: number) => (): string => `${between(0, past)}.${padded(100, 2)}`;
const day = (): string => new Date(between(8000, 10_500) * 86_400_000).toISOString().slice(0, 10);
const PROSE = `${"etaoinshrdlu".repeat(12)}${" ".repeat(30)},,"\n`;
const quoted = (value: string): string => `"${value.replaceAll('"', '""')}"`;

type Columns = Record<string, () => string>;

/** Columns of one kind, with 1% of the cells empty. */
function uniform(cell: (column: number) => string, count = 64): Columns {
  const column = (index: number) => (): string => (random() < 0.01 ? "" : cell(index));
  return Object.fromEntries(Array.from({ length: count }, (_, i) => [`c${i}`, column(i)]));
}

export const SETS: Record<string, Columns> = {
  integral: uniform(integer),
  float: uniform(float),
  decimal: uniform(() => `${between(0, 1e9)}.${padded(1e4, 4)}`),
  timestamp: uniform(timestamp),
  duration: uniform(duration),
  string: uniform(() => text(1, 32)),
  // The shape of TPC-H's lineitem.
  orders: {
    order: positive(6e7),
    part: positive(2e6),
    supplier: positive(1e5),
    line: positive(8),
    quantity: positive(51),
    price: money(1e5),
    discount: money(1),
    tax: money(1),
    flag: () => pick("ANR"),
    status: () => pick("OP"),
    shipped: day,
    committed: day,
    received: day,
    handling: () => pick(["DELIVER IN PERSON", "COLLECT COD", "TAKE BACK RETURN"]),
    mode: () => pick(["AIR", "RAIL", "TRUCK", "SHIP"]),
    comment: () => text(10, 43),
  },
  // Long quoted text that holds commas, quotes and line breaks.
  reviews: {
    id: positive(1e9),
    user: () => quoted(text(22, 22)),
    stars: positive(6),
    text: () => quoted(text(20, 1400, PROSE)),
  },
  wide: uniform(integer, 2000),
};

export function writeSet({ name, path, mib }: { name: string; path: string; mib: number }): void {
  const columns = SETS[name] as Columns;
  const cells = Object.values(columns);
  const repeats = Math.ceil(mib / 64);
  const rows: string[] = [];
  for (let size = 0; size < (mib / repeats) * MiB; size += rows.at(-1)?.length ?? 0) {
    rows.push(`${cells.map((cell) => cell()).join(",")}\n`);
  }
  const block = Buffer.from(rows.join(""));
  const file = openSync(path, "w");
  writeFileSync(file, `${Object.keys(columns).join(",")}\n`);
  for (let i = 0; i < repeats; i++) writeFileSync(file, block);
  closeSync(file);
}

export const WRITE_SET = { module: import.meta.url, run: writeSet };
