import {
  AsyncByteQueue,
  RecordBatchFileWriter,
  RecordBatchStreamWriter,
  type Schema,
} from "apache-arrow";
import { GiB, groupsOf, rangesOf } from "../base/bytes.js";
import { reusedArrays } from "../memory/copy/download.js";
import { downloadBatches, toArrowSchema } from "./arrow.js";
import { spansOf } from "./chunks.js";
import type { Table } from "./table.js";
import { columnError } from "./types.js";

export type IpcFormat = "file" | "stream";

/** Node miscounts or refuses a write of 2 GiB. */
const MOST_WRITE_BYTES = GiB;
/** apache-arrow pads a buffer's length in 32 bits. */
const MOST_BUFFER_BYTES = 2 * GiB - 8;

/** The writers' own queue takes any amount; this one is emptied after each batch. */
class Collector extends AsyncByteQueue {
  readonly #pending: Uint8Array[] = [];

  override write(bytes: Uint8Array): void {
    for (const { offset, length } of rangesOf(bytes.length, MOST_WRITE_BYTES)) {
      this.#pending.push(bytes.subarray(offset, offset + length));
    }
  }

  drain(): Iterable<Uint8Array[]> {
    return groupsOf(this.#pending.splice(0), ({ length }) => length, MOST_WRITE_BYTES);
  }
}

/**
 * Encodes one or more tables of one schema as Arrow IPC, with one batch on the host at a time. The
 * bytes are valid until the next are asked for.
 */
export async function* encodeIpc(
  tables: Iterable<Table> | AsyncIterable<Table>,
  format: IpcFormat,
  signal: AbortSignal,
  metadata?: ReadonlyMap<string, string>,
): AsyncGenerator<Uint8Array[]> {
  const sink = new Collector();
  const writer = format === "file" ? new RecordBatchFileWriter() : new RecordBatchStreamWriter();
  const allocate = reusedArrays();
  let schema: Schema | undefined;
  for await (const table of tables) {
    if (!schema) {
      schema = toArrowSchema(table.schema, metadata);
      writer.reset(sink, schema);
    }
    for (const { numRows, columns } of table.batches) {
      const tooLong =
        table.schema[columns.findIndex(({ values }) => values.byteLength > MOST_BUFFER_BYTES)];
      if (tooLong)
        throw columnError(tooLong, "one batch has too much text to write: slice the table");
      const batch = { numRows, columns: columns.map(spansOf) };
      const [onHost] = await downloadBatches(table.runtime, schema, [batch], signal, allocate);
      writer.write(onHost);
      yield* sink.drain();
    }
  }
  writer.finish();
  yield* sink.drain();
}
