// Who owns a chunk's buffers, and for how long.
import type { Scope } from "../base/lifetime.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import type { Access } from "../memory/ordering.js";
import type { Column, ColumnBuffers, ColumnChunk, RecordBatch } from "./types.js";

export function buffersOf({ validity, offsets, values }: ColumnBuffers): DeviceBuffer[] {
  return [validity, offsets, values].filter((buffer): buffer is DeviceBuffer => !!buffer);
}

export function disposeChunk({ validity, offsets, values }: ColumnBuffers): void {
  validity?.dispose();
  offsets?.dispose();
  values.dispose();
}

/** The same memory, through references of its own. */
export function shareChunk<Chunk extends ColumnBuffers>(chunk: Chunk): Chunk {
  // Checked first, so that a disposed buffer leaves no reference to the others behind.
  for (const buffer of buffersOf(chunk)) void buffer.span;
  const { validity, offsets, values } = chunk;
  return {
    ...chunk,
    validity: validity?.slice(),
    offsets: offsets?.slice(),
    values: values.slice(),
  };
}

/** For a call that reads the chunk: its caller may dispose of the original before the call ends. */
export function holdChunk<Chunk extends ColumnBuffers>(access: Access, chunk: Chunk): Chunk {
  const held = shareChunk(chunk);
  for (const buffer of buffersOf(held)) access.add(access.held.use(buffer).span, "read");
  return held;
}

export function holdBatch(access: Access, { numRows, columns }: RecordBatch): RecordBatch {
  return { numRows, columns: columns.map((chunk) => holdChunk(access, chunk)) };
}

export function holdColumn(access: Access, column: Column): Column {
  return { ...column, chunks: column.chunks.map((chunk) => holdChunk(access, chunk)) };
}

export function ownedBy(scope: Scope, chunk: ColumnChunk): ColumnChunk {
  for (const buffer of buffersOf(chunk)) scope.use(buffer);
  return chunk;
}
