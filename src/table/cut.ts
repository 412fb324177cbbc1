import { Scope } from "../base/lifetime.js";
import { NONE } from "../device/kernels/record.js";
import { DeviceBuffer } from "../memory/buffer.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { typeInfo } from "./data-type.js";
import { type Moved, Moves, type Room } from "./moves.js";
import {
  type ColumnBuffers,
  type ColumnChunk,
  columnError,
  type Field,
  MOST_TEXT_BYTES,
} from "./types.js";

/** A range of a column's rows. */
export interface Cut {
  readonly field: Field;
  readonly buffers: ColumnBuffers<Span>;
  readonly start: number;
  readonly length: number;
}

interface Planned {
  readonly room: Room;
  readonly move: number;
}

/**
 * Makes a chunk of each range. Values and text are shared with the source; bitmaps and offsets are
 * rebuilt, so that every chunk starts at the front of its buffers.
 */
export async function cutChunks(runtime: Runtime, cuts: readonly Cut[]): Promise<ColumnChunk[]> {
  const moves = new Moves();
  const makers = cuts.map((cut) => planCut(runtime, moves, cut));
  await using stream = runtime.stream();
  using moved = moves.enqueue(runtime, stream);
  moved.bits.bringBack(stream);
  await moved.offsets.fetch(stream);

  using made = new Scope();
  const chunks = makers.map((make) => make(moved, made));
  made.move();
  return chunks;
}

function planCut(
  runtime: Runtime,
  moves: Moves,
  { field, buffers, start, length }: Cut,
): (moved: Moved, made: Scope) => ColumnChunk {
  const rows = { toRow: 0, fromRow: start, count: length };
  const planBits = (from: Span): Planned => {
    const room = moves.roomForBits(length);
    return { room, move: moves.addBits({ ...rows, to: room, from }) };
  };
  const planOffsets = (from: Span): Planned => {
    const room = moves.roomForOffsets(length);
    const textBytes = Math.min(buffers.values.byteLength, MOST_TEXT_BYTES);
    return { room, move: moves.addOffsets({ ...rows, to: room, from, base: 0, textBytes }) };
  };
  const validity = buffers.validity && planBits(buffers.validity);
  const offsets = buffers.offsets && planOffsets(buffers.offsets);
  const bools = field.type === "bool" ? planBits(buffers.values) : undefined;

  return (moved, made) => {
    const { size } = typeInfo(field.type);
    let [first, last] = [start * size, (start + length) * size];
    if (offsets) {
      const result = moved.offsets.read(offsets.move);
      if (result.badRow !== NONE) {
        const row = start + result.badRow;
        throw columnError(field, `the offsets of row ${row} go backwards or leave the values`);
      }
      ({ first, last } = result);
    }
    const nullCount = validity ? length - moved.bits.read(validity.move).setBits : 0;
    const take = ({ room }: Planned): DeviceBuffer => made.use(moved.take(room));
    return {
      length,
      nullCount,
      validity: validity && nullCount > 0 ? take(validity) : undefined,
      offsets: offsets && take(offsets),
      values: bools
        ? take(bools)
        : made.use(new DeviceBuffer(runtime, buffers.values.part(first, last - first))),
    };
  };
}
