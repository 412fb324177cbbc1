import { formatBytes } from "../base/bytes.js";
import { UsageError } from "../base/errors.js";
import { excerpt } from "../base/text.js";
import type { Stream } from "../device/stream.js";
import { CopyList } from "../memory/copy/copy-list.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { shareChunk } from "./chunks.js";
import { typeInfo } from "./data-type.js";
import { Moves, type Room } from "./moves.js";
import { type Column, type ColumnChunk, MOST_TEXT_BYTES } from "./types.js";

/** Where the bitmaps and offsets of a joined column will be. */
export interface JoinPlan {
  readonly validity?: Room;
  readonly offsets?: Room;
  /** The values of a bool column. Any others are copied as they are. */
  readonly bools?: Room;
  readonly valueBytes: number;
}

export function planJoin(moves: Moves, column: Column<Span>): JoinPlan {
  const { type, length, nullCount, chunks } = column;
  const valueBytes = chunks.reduce((bytes, { values }) => bytes + values.byteLength, 0);
  const offsetBytes = valueBytes > MOST_TEXT_BYTES ? 8 : 4;
  const isText = typeInfo(type).kind === "text";
  const validity = nullCount > 0 ? moves.roomForBits(length) : undefined;
  const offsets = isText ? moves.roomForOffsets(length, offsetBytes) : undefined;
  const bools = type === "bool" ? moves.roomForBits(length) : undefined;
  let [toRow, base] = [0, 0];
  for (const chunk of chunks) {
    const rows = { toRow, fromRow: 0, count: chunk.length };
    const textBytes = chunk.values.byteLength;
    if (validity) moves.addBits({ ...rows, to: validity, from: chunk.validity });
    if (offsets && chunk.offsets) {
      moves.addOffsets({ ...rows, to: offsets, from: chunk.offsets, base, textBytes, offsetBytes });
    }
    if (bools) moves.addBits({ ...rows, to: bools, from: chunk.values });
    toRow += chunk.length;
    base += textBytes;
  }
  return { validity, offsets, bools, valueBytes };
}

export function addValueCopies(copies: CopyList, to: Span, { chunks }: Column<Span>): void {
  let offset = 0;
  for (const { values } of chunks) {
    copies.add(to, offset, values, 0, values.byteLength);
    offset += values.byteLength;
  }
}

/**
 * The whole column as one chunk, which is complete once the stream gets here. The caller keeps the
 * column allocated until then.
 */
export function enqueueJoin(runtime: Runtime, stream: Stream, column: Column<Span>): ColumnChunk {
  const { name, length, nullCount, chunks } = column;
  if (chunks.length === 1) return shareChunk(runtime, chunks[0] as ColumnChunk<Span>);
  const moves = new Moves();
  const { validity, offsets, bools, valueBytes } = planJoin(moves, column);
  if (offsets && valueBytes > MOST_TEXT_BYTES) {
    throw new UsageError(
      `column "${excerpt(name)}" has ${formatBytes(valueBytes)} of text, and one buffer's offsets reach 2 GiB: slice the table first`,
    );
  }

  using values = bools ? undefined : runtime.allocate(valueBytes);
  using copies = new CopyList(runtime, chunks.length);
  if (values) {
    addValueCopies(copies, values.span, column);
    stream.keep(values.retain());
  }
  copies.enqueue(stream);
  using moved = moves.enqueue(runtime, stream);
  return {
    length,
    nullCount,
    validity: validity && moved.take(validity),
    offsets: offsets && moved.take(offsets),
    values: values ? values.slice() : moved.take(bools as Room),
  };
}
