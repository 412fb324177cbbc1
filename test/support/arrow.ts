import { readFileSync } from "node:fs";
import { fromArrow } from "#colfeed/index.js";
import { encodeIpc } from "#colfeed/table/ipc.js";
import { root } from "./command.js";
import { columnsOf } from "./tables.js";

export const fixturePath = (name) => `${root}test/fixtures/arrow/${name}`;
/** In a buffer of its own, which the Arrow libraries need for alignment. */
export const fixture = (name) => new Uint8Array(readFileSync(fixturePath(name)));

export const TEXTS = ["é", null, "", "longer than a view holds", "é"];
const BLOBS = [[0xff], null, [], Array(13).fill(0), [0xff]].map(
  (bytes) => bytes && Uint8Array.from(bytes),
);
const extremes = (most, as = BigInt) => [most, null, as(-1), as(0), -most];

/** What the fixtures named `types` hold. Decimals are without their point. */
export const TYPES = [
  ["bool", "bool", [true, null, false, true, true]],
  ["float32", "float32", [Math.fround(0.1), null, -0, 1.5, 2]],
  ["date32", "date32", extremes(2 ** 31 - 1, Number)],
  ["seconds", "timestamp[s]", extremes(2n ** 63n - 1n)],
  ["nanos", "timestamp[ns,Europe/Oslo]", extremes(2n ** 63n - 1n)],
  ["duration", "duration[ms]", extremes(2n ** 63n - 1n)],
  ["decimal32", "decimal32(9,2)", extremes(10n ** 9n - 1n)],
  ["decimal64", "decimal64(18,-2)", extremes(10n ** 18n - 1n)],
  ["decimal128", "decimal128(38,10)", extremes(10n ** 38n - 1n)],
  ...["utf8", "large_utf8", "utf8_view", "category"].map((name) => [name, "utf8", TEXTS]),
  ...["binary", "large_binary", "binary_view"].map((name) => [name, "binary", BLOBS]),
  ["null", "utf8", Array(5).fill(null)],
].map(([name, type, values]) => ({ name, type, values }));

export const sliced = (columns, start, end) =>
  columns.map((column) => ({ ...column, values: column.values.slice(start, end) }));

export async function readColumns(input, options) {
  using table = await fromArrow(input, options);
  return await columnsOf(table);
}

export async function ipcOf(table, format, metadata) {
  const parts = [];
  for await (const group of encodeIpc(table, format, new AbortController().signal, metadata))
    parts.push(...group);
  return new Uint8Array(Buffer.concat(parts));
}
