import { AsyncByteQueue, RecordBatchFileWriter, RecordBatchStreamWriter } from "apache-arrow";
import { downloadBatches, toArrowSchema } from "./arrow.js";
import { spansOf } from "./chunks.js";
import type { Table } from "./table.js";

export type IpcFormat = "file" | "stream";

/** The writers' own queue takes any amount; this one is emptied after each batch. */
class Collector extends AsyncByteQueue {
  readonly pending: Uint8Array[] = [];

  override write(bytes: Uint8Array): void {
    this.pending.push(bytes);
  }
}

/** Encodes a table as Arrow IPC, with one batch on the host at a time. */
export async function* encodeIpc(
  table: Table,
  format: IpcFormat,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array[]> {
  const schema = toArrowSchema(table.schema);
  const sink = new Collector();
  const writer = format === "file" ? new RecordBatchFileWriter() : new RecordBatchStreamWriter();
  writer.reset(sink, schema);
  for (const { numRows, columns } of table.batches) {
    const batch = { numRows, columns: columns.map(spansOf) };
    const [onHost] = await downloadBatches(table.runtime, schema, [batch], signal);
    writer.write(onHost);
    yield sink.pending.splice(0);
  }
  writer.finish();
  yield sink.pending.splice(0);
}
