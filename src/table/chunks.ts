// Who owns a chunk's buffers, and for how long.
import { DeviceBuffer } from "../memory/buffer.js";
import type { Access } from "../memory/ordering.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import type { Column, ColumnBuffers, ColumnChunk, RecordBatch } from "./types.js";

export function buffersOf<Memory>({ validity, offsets, values }: ColumnBuffers<Memory>): Memory[] {
  return [validity, offsets, values].filter((buffer): buffer is Memory => !!buffer);
}

export function disposeChunk({ validity, offsets, values }: ColumnBuffers): void {
  validity?.dispose();
  offsets?.dispose();
  values.dispose();
}

export function ownedBy(scope: DisposableStack, chunk: ColumnChunk): ColumnChunk {
  scope.use({ [Symbol.dispose]: () => disposeChunk(chunk) });
  return chunk;
}

/** Where the chunk's memory is. Unlike its buffers, this outlasts the caller disposing of them. */
export function spansOf(chunk: ColumnChunk): ColumnChunk<Span> {
  const { length, nullCount, validity, offsets, values } = chunk;
  return {
    length,
    nullCount,
    validity: validity?.span,
    offsets: offsets?.span,
    values: values.span,
  };
}

/** The same memory, through new references. */
export function shareChunk(runtime: Runtime, chunk: ColumnChunk<Span>): ColumnChunk {
  const { length, nullCount, validity, offsets, values } = chunk;
  return {
    length,
    nullCount,
    validity: validity && new DeviceBuffer(runtime, validity),
    offsets: offsets && new DeviceBuffer(runtime, offsets),
    values: new DeviceBuffer(runtime, values),
  };
}

/** Declares that a call reads the chunk, which keeps its memory until the call ends. */
export function holdChunk(access: Access, chunk: ColumnChunk): ColumnChunk<Span> {
  const spans = spansOf(chunk);
  if (spans.validity) access.add(spans.validity, "read");
  if (spans.offsets) access.add(spans.offsets, "read");
  access.add(spans.values, "read");
  return spans;
}

export function holdBatch(access: Access, { numRows, columns }: RecordBatch): RecordBatch<Span> {
  return { numRows, columns: columns.map((chunk) => holdChunk(access, chunk)) };
}

export function holdColumn(access: Access, column: Column): Column<Span> {
  return { ...column, chunks: column.chunks.map((chunk) => holdChunk(access, chunk)) };
}

const genuine = new WeakSet<object>();

/** Kernels trust a column's sizes, so it cannot be changed, and a look-alike is not accepted. */
export function seal<Made extends Column>(column: Made): Made {
  Object.freeze(column.chunks).forEach(Object.freeze);
  genuine.add(Object.freeze(column));
  return column;
}

export function isColumn(value: unknown): value is Column {
  return genuine.has(value as object);
}
