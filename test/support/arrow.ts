import { readFileSync } from "node:fs";
import * as arrow from "apache-arrow";
import { Message } from "apache-arrow/fb/message";
import { RecordBatch } from "apache-arrow/fb/record-batch";
import { ByteBuffer } from "flatbuffers";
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
  for await (const group of encodeIpc([table], format, new AbortController().signal, metadata))
    parts.push(Buffer.concat(group));
  return new Uint8Array(Buffer.concat(parts));
}

/** A stream of one int64 column with a null, after `change` has written to its batch's metadata. */
export function streamWith(change, vector = arrow.vectorFromArray([1n, null, 3n])) {
  const bytes = Buffer.from(arrow.tableToIPC(new arrow.Table({ x: vector })));
  const buffer = new ByteBuffer(bytes.subarray(8 + bytes.readInt32LE(4) + 8));
  const message = Message.getRootAsMessage(buffer);
  const batch = message.header(new RecordBatch());
  const field = (table, slot) => table.bb_pos + buffer.__offset(table.bb_pos, slot);
  const at = {
    bodyLength: field(message, 10),
    length: field(batch, 4),
    node: batch.nodes(0).bb_pos,
    buffers: batch.buffers(0)?.bb_pos,
  };
  for (const [position, value] of change(at))
    buffer[typeof value === "bigint" ? "writeInt64" : "writeInt32"](position, value);
  return bytes;
}
