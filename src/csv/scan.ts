// Finds the fields and records of one window.
import { Scope } from "../base/lifetime.js";
import { blocksForLanes } from "../device/grid.js";
import type { Region, Stream } from "../device/stream.js";
import type { Window } from "../io/windows.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import { RecordArray } from "../memory/record-array.js";
import type { ReadContext } from "./context.js";
import { SPAN_BYTES, SUMMARY, type Summary } from "./contract.js";
import { MARKS_BYTES_PER_WORD, planScan, WORD_BYTES } from "./plan.js";

/** A window's index. Its positions count from `text`, where the window lies from `begin` to `end`. */
export interface Scanned extends Disposable {
  readonly text: Region;
  readonly begin: number;
  readonly end: number;
  readonly marks: DeviceBuffer;
  readonly fieldStarts: DeviceBuffer;
  readonly recordStarts: DeviceBuffer;
  readonly filledPerBlock: DeviceBuffer;
  readonly summary: Summary;
}

const ONE_BLOCK = { blocks: 1, bytes: 0 };

/** `columns` is the width that every record must have, or 0 to stop after the first. */
export async function scanWindow(
  { runtime, kernels, dialect }: ReadContext,
  stream: Stream,
  window: Window,
  columns: number,
): Promise<Scanned> {
  using scope = new Scope();
  const { geometry } = runtime.backend;
  const allocate = (byteLength: number): DeviceBuffer => scope.use(runtime.allocate(byteLength));

  // The kernels load aligned words, and need a position before the text for an imagined line end.
  const bytes = scope.use(window.bytes.slice());
  const begin = bytes.address % WORD_BYTES || WORD_BYTES;
  const text = {
    address: bytes.address - begin,
    byteLength: begin + bytes.byteLength,
    retain: () => bytes.retain(),
  };
  // Unless the text ends here, its last byte is only looked ahead to.
  const end = text.byteLength - (window.isLast ? 0 : 1);
  const isLast = Number(window.isLast);

  using summaries = new RecordArray(runtime, SUMMARY, 1);
  const summary = summaries.onDevice;
  const { spanCount, spanWords, blocks } = planScan(geometry, end);
  const overText = { blocks, bytes: bytes.byteLength };
  const marks = allocate(spanCount * spanWords * MARKS_BYTES_PER_WORD);
  using spans = runtime.allocate(spanCount * SPAN_BYTES);
  const delimiter = dialect.delimiter.charCodeAt(0);
  const markArgs = [text, begin, end, isLast, delimiter, spanCount, spanWords, marks, spans];
  stream.launch(kernels.csvMark, overText, markArgs);
  stream.launch(kernels.csvCompose, ONE_BLOCK, [spans, spanCount, summary]);
  await summaries.fetch(stream);
  const { fields, records, lineEnds } = summaries.read(0);

  const fieldStarts = allocate(4 * (fields + 1));
  const recordStarts = allocate(4 * (records + 1));
  stream.launch(kernels.csvIndex, overText, [
    ...[text, end, marks, spans, spanCount, spanWords],
    ...[fieldStarts, recordStarts, summary],
  ]);

  const overRecords = { blocks: blocksForLanes(geometry, records), bytes: 16 * records };
  const filledPerBlock = allocate(4 * overRecords.blocks);
  const checkArgs = [text, fieldStarts, recordStarts, records, columns, filledPerBlock, summary];
  stream.launch(kernels.csvCheckRecords, overRecords, checkArgs);
  if (lineEnds > records) {
    const overFields = { blocks: blocksForLanes(geometry, fields), bytes: bytes.byteLength };
    stream.launch(kernels.csvCheckQuotes, overFields, [text, marks, fieldStarts, fields, summary]);
  }
  const concludeArgs = [marks, fieldStarts, recordStarts, end, isLast, columns, summary];
  stream.launch(kernels.csvConclude, ONE_BLOCK, concludeArgs);

  const index = { text, begin, end, marks, fieldStarts, recordStarts, filledPerBlock };
  await summaries.fetch(stream);
  const kept = scope.move();
  return { ...index, summary: summaries.read(0), [Symbol.dispose]: () => kept[Symbol.dispose]() };
}
