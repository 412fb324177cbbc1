import { NONE } from "../device/kernels/record.js";
import { DeviceBuffer } from "../memory/buffer.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { disposeChunk, spansOf } from "./chunks.js";
import { typeInfo } from "./data-type.js";
import { type Moved, Moves, type Room } from "./moves.js";
import {
  type ColumnBuffers,
  type ColumnChunk,
  columnError,
  type Field,
  MOST_TEXT_BYTES,
} from "./types.js";
import { findBadText } from "./utf8.js";

/** A range of a column's rows. */
export interface Cut {
  readonly field: Field;
  readonly buffers: ColumnBuffers<Span>;
  readonly start: number;
  readonly length: number;
  /** The bit of the bitmaps that belongs to row 0, if it is not the first. */
  readonly firstBit?: number;
}

/** The error for a bad row of a cut. `problem` takes what the row is called. */
export type Blame<Of> = (cut: Of, row: number, problem: (row: string) => string) => Error;

const blameCaller: Blame<Cut> = ({ field, start }, row, problem) =>
  columnError(field, problem(`row ${start + row}`));

interface Planned {
  readonly room: Room;
  readonly move: number;
}

/**
 * Makes a chunk of each range. Values and text are shared with the source; bitmaps and offsets are
 * rebuilt, so that every chunk starts at the front of its buffers.
 */
export async function cutChunks<Of extends Cut>(
  runtime: Runtime,
  cuts: readonly Of[],
  blame: Blame<Of> = blameCaller,
): Promise<ColumnChunk[]> {
  const moves = new Moves();
  const makers = cuts.map((cut) => planCut(runtime, moves, cut, blame));
  await using stream = runtime.stream();
  using moved = moves.enqueue(runtime, stream);
  moved.bits.bringBack(stream);
  await moved.offsets.fetch(stream);

  using made = new DisposableStack();
  const chunks = makers.map((make) => make(moved, made));
  made.move();
  return chunks;
}

/** Like `cutChunks`, for buffers that colfeed did not write, whose text may not be UTF-8. */
export async function cutForeignChunks<Of extends Cut>(
  runtime: Runtime,
  cuts: readonly Of[],
  blame: Blame<Of> = blameCaller,
): Promise<ColumnChunk[]> {
  using made = new DisposableStack();
  const chunks = allOwnedBy(made, await cutChunks(runtime, cuts, blame));
  const texts = cuts.flatMap((cut, index) =>
    cut.field.type === "utf8" ? { ...spansOf(chunks[index] as ColumnChunk), cut } : [],
  );
  const [bad] = await findBadText(runtime, texts);
  if (bad) throw blame(bad.chunk.cut, bad.row, (row) => `the text of ${row} is not valid UTF-8`);
  made.move();
  return chunks;
}

/** Like `ownedBy`, without an object for each of what may be a million chunks. */
export function allOwnedBy(scope: DisposableStack, chunks: ColumnChunk[]): ColumnChunk[] {
  scope.use({ [Symbol.dispose]: () => chunks.forEach(disposeChunk) });
  return chunks;
}

function planCut<Of extends Cut>(
  runtime: Runtime,
  moves: Moves,
  cut: Of,
  blame: Blame<Of>,
): (moved: Moved, made: DisposableStack) => ColumnChunk {
  const { field, buffers, start, length, firstBit = 0 } = cut;
  const planBits = (from: Span): Planned => {
    const room = moves.roomForBits(length);
    return {
      room,
      move: moves.addBits({ to: room, toRow: 0, from, fromRow: firstBit + start, count: length }),
    };
  };
  const planOffsets = (from: Span): Planned => {
    const room = moves.roomForOffsets(length);
    const textBytes = Math.min(buffers.values.byteLength, MOST_TEXT_BYTES);
    return {
      room,
      move: moves.addOffsets({
        to: room,
        toRow: 0,
        from,
        fromRow: start,
        count: length,
        base: 0,
        textBytes,
      }),
    };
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
        throw blame(
          cut,
          result.badRow,
          (row) => `the offsets of ${row} go backwards or leave the values`,
        );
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
