import { type ByteRange, rangesOf, roundUp } from "../base/bytes.js";
import type { Stream } from "../device/stream.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import type { Runtime } from "../memory/runtime.js";
import type { ByteSource } from "./source.js";

export interface WindowPlan {
  readonly range: ByteRange;
  readonly chunkBytes: number;
  /** How many chunks are read before they are asked for. */
  readonly chunksAhead: number;
  /** The most new bytes that a window takes. At least `chunkBytes`. */
  readonly mostNewBytes: number;
}

/** Consecutive bytes of a source, on the device. */
export interface Window {
  readonly bytes: DeviceBuffer;
  readonly position: number;
  readonly isLast: boolean;
}

/** A leftover up to this share of a chunk is put in front of it, which saves copying the chunk. */
const HEADROOM_SHARE = 1 / 64;

/** A range of the source on its way to the device, on a stream of its own. */
class Chunk implements AsyncDisposable {
  readonly stream: Stream;
  readonly buffer: DeviceBuffer;
  readonly bytes: DeviceBuffer;

  constructor(
    runtime: Runtime,
    readonly headroom: number,
    length: number,
  ) {
    using buffer = runtime.allocate(headroom + length);
    this.stream = runtime.stream();
    this.buffer = buffer.slice();
    this.bytes = buffer.slice(headroom);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stream[Symbol.asyncDispose]();
    this.bytes.dispose();
    this.buffer.dispose();
  }
}

/**
 * Walks through a source in windows. Each starts with what the caller left unfinished in the one
 * before. Later chunks are read and copied while the caller works on earlier ones.
 */
export class WindowReader implements AsyncDisposable {
  readonly #unread: Iterator<ByteRange, void>;
  readonly #ahead: Chunk[] = [];
  readonly #stop = new AbortController();
  #current: DeviceBuffer | undefined;
  /** Where the last window ended, from the start of the range. */
  #end = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly source: ByteSource,
    private readonly plan: WindowPlan,
  ) {
    this.#unread = rangesOf(plan.range.length, plan.chunkBytes);
  }

  /**
   * The last `leftover` bytes of the previous window, then new ones. Work on `stream` sees them.
   * The window stays valid until the next call.
   */
  async next(leftover: number, stream: Stream): Promise<Window> {
    const { range, chunkBytes, mostNewBytes } = this.plan;
    // A long leftover doubles the window, so that scanning it again takes linear time in all.
    const chunks = Math.max(1, Math.floor(Math.min(leftover, mostNewBytes) / chunkBytes));
    const newBytes = Math.min(chunks * chunkBytes, range.length - this.#end);
    const position = range.offset + this.#end - leftover;
    const bytes =
      this.source.resident?.slice(position, position + leftover + newBytes) ??
      (await this.#assemble(leftover, newBytes, stream));
    this.#current?.dispose();
    this.#current = bytes;
    this.#end += newBytes;
    return { bytes, position, isLast: this.#end === range.length };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stop.abort();
    this.#current?.dispose();
    for (const chunk of this.#ahead.splice(0)) await chunk[Symbol.asyncDispose]();
  }

  async #assemble(leftover: number, newBytes: number, stream: Stream): Promise<DeviceBuffer> {
    this.#readAhead();
    const first = this.#ahead[0];
    const inPlace = first?.bytes.byteLength === newBytes && leftover <= first.headroom;
    using window = inPlace
      ? first.buffer.slice(first.headroom - leftover)
      : this.runtime.allocate(leftover + newBytes);
    using tail = this.#current?.slice(this.#current.byteLength - leftover);
    if (tail) stream.copy(window, tail);

    for (let filled = leftover; filled < window.byteLength; ) {
      await using chunk = this.#ahead.shift() as Chunk;
      stream.wait(chunk.stream.record());
      using rest = window.slice(filled);
      if (!inPlace) stream.copy(rest, chunk.bytes);
      filled += chunk.bytes.byteLength;
      if (filled < window.byteLength) this.#readAhead();
    }
    return window.slice();
  }

  #readAhead(): void {
    const { range, chunkBytes, chunksAhead } = this.plan;
    while (this.#ahead.length <= chunksAhead) {
      const { value: next } = this.#unread.next();
      if (!next) return;
      const headroom = next.offset > 0 ? roundUp(chunkBytes * HEADROOM_SHARE, 64) : 0;
      const chunk = new Chunk(this.runtime, headroom, next.length);
      this.#ahead.push(chunk);
      chunk.stream.runOnHost([chunk.bytes], () =>
        this.source.read(chunk.bytes, range.offset + next.offset, this.#stop.signal),
      );
    }
  }
}
