import { roundUp } from "../base/bytes.js";
import { NONE } from "../device/kernels/record.js";
import type { Stream } from "../device/stream.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import { enqueueFill, ZEROS } from "../memory/copy/fill.js";
import type { Span } from "../memory/pool/allocation.js";
import { RecordArray } from "../memory/record-array.js";
import type { Runtime } from "../memory/runtime.js";
import { BITS_JOB, launchJobs, OFFSETS_JOB } from "./kernels.js";
import { BUFFER_ALIGNMENT } from "./types.js";

/** A buffer that is to be made. */
export interface Room {
  readonly start: number;
  readonly byteLength: number;
}

interface Move {
  readonly to: Room;
  readonly toRow: number;
  readonly fromRow: number;
  readonly count: number;
}

/** Without a source, the bits are all set. */
type BitsMove = Move & { readonly from: Span | undefined };
type OffsetsMove = Move & {
  readonly from: Span;
  /** What the first offset becomes. */
  readonly base: number;
  readonly textBytes: number;
  /** Of the new offsets. The default is 4. */
  readonly offsetBytes?: number;
};

export interface Moved extends Disposable {
  /** A new reference to the buffer. */
  take(room: Room): DeviceBuffer;
  readonly bits: RecordArray<"count" | "setBits", string>;
  readonly offsets: RecordArray<(typeof OFFSETS_JOB.fields)[number], string>;
}

/** Builds new bitmaps and offsets from ranges of others, in one allocation and two launches. */
export class Moves {
  readonly #bits: BitsMove[] = [];
  readonly #offsets: OffsetsMove[] = [];
  #size = 0;

  get byteLength(): number {
    return this.#size;
  }

  room(byteLength: number): Room {
    const start = this.#size;
    this.#size += roundUp(byteLength, BUFFER_ALIGNMENT);
    return { start, byteLength };
  }

  roomForBits(rows: number): Room {
    return this.room(Math.ceil(rows / 8));
  }

  roomForOffsets(rows: number, offsetBytes = 4): Room {
    return this.room(offsetBytes * (rows + 1));
  }

  /** Both return the move's index among the results. */
  addBits(move: BitsMove): number {
    return this.#bits.push(move) - 1;
  }

  addOffsets(move: OffsetsMove): number {
    return this.#offsets.push(move) - 1;
  }

  /** The caller keeps the sources allocated until the stream is done. All of `into` is written. */
  enqueue(runtime: Runtime, stream: Stream, into?: DeviceBuffer): Moved {
    using scope = new DisposableStack();
    const output = scope.use(into?.slice() ?? runtime.allocate(this.#size));
    const bitsJobs = this.#bits.map(({ to, toRow, from, fromRow, count }) => ({
      to: output.address + to.start,
      toBit: toRow,
      from: from?.address ?? 0,
      fromBit: fromRow,
      count,
    }));
    const offsetsJobs = this.#offsets.map(
      ({ to, toRow, from, fromRow, count, base, textBytes, offsetBytes = 4 }) => ({
        count,
        base,
        textBytes,
        offsetBytes,
        to: output.address + to.start + offsetBytes * toRow,
        from: from.address + 4 * fromRow,
        badRow: NONE,
      }),
    );
    const bits = scope.use(RecordArray.of(runtime, BITS_JOB, bitsJobs));
    const offsets = scope.use(RecordArray.of(runtime, OFFSETS_JOB, offsetsJobs));

    enqueueFill(runtime, stream, output.span, ZEROS);
    launchJobs(stream, "tableMoveBits", bits, rowsOf(this.#bits) / 8);
    launchJobs(stream, "tableMoveOffsets", offsets, rowsOf(this.#offsets) * 4);
    stream.keep(output.retain());
    const kept = scope.move();
    return {
      take: ({ start, byteLength }) => output.slice(start, start + byteLength),
      bits,
      offsets,
      [Symbol.dispose]: () => kept[Symbol.dispose](),
    };
  }
}

function rowsOf(moves: readonly Move[]): number {
  return moves.reduce((rows, { count }) => rows + count, 0);
}
