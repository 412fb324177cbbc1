import { type ByteRange, rangesOf, roundUp } from "../base/bytes.js";
import type { Stream } from "../device/stream.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import type { Runtime } from "../memory/runtime.js";
import type { ByteSource, ReadableSource } from "./source.js";

export interface WindowPlan {
  readonly range: ByteRange;
  readonly chunkBytes: number;
  /** How many chunks are read before they are asked for. */
  readonly chunksAhead: number;
  /** The most new bytes that a window takes. At least `chunkBytes`. */
  readonly mostNewBytes: number;
}

/** Consecutive bytes of a source, on the device. */
export interface Window extends Disposable {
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
  /** The bytes on the device. They end at `#loaded`. */
  #current: DeviceBuffer | undefined;
  /** How far the source is on the device, and how far windows have shown it, from the range's start. */
  #loaded = 0;
  #shown = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly source: ByteSource,
    private readonly plan: WindowPlan,
  ) {
    this.#unread = rangesOf(plan.range.length, plan.chunkBytes);
  }

  /**
   * The last `leftover` bytes of the previous window, then a chunk of new ones, or only
   * `wantedBytes` if that is less. Work on `stream` sees them. A long leftover doubles the window,
   * so that scanning it again and again takes linear time in all.
   */
  async next(leftover: number, stream: Stream, wantedBytes = Infinity): Promise<Window> {
    const { range } = this.plan;
    const needsBytes = this.#shown === this.#loaded && this.#loaded < range.length;
    const current =
      this.#current && !needsBytes ? this.#current : await this.#load(leftover, stream);
    const start = this.#shown - leftover;
    this.#shown = Math.min(this.#loaded, this.#shown + Math.max(wantedBytes, leftover));
    const shift = current.byteLength - this.#loaded;
    const bytes = current.slice(start + shift, this.#shown + shift);
    return {
      bytes,
      position: range.offset + start,
      isLast: this.#shown === range.length,
      [Symbol.dispose]: () => bytes.dispose(),
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stop.abort();
    this.#current?.dispose();
    for (const chunk of this.#ahead.splice(0)) await chunk[Symbol.asyncDispose]();
  }

  async #load(leftover: number, stream: Stream): Promise<DeviceBuffer> {
    const { range, chunkBytes, mostNewBytes } = this.plan;
    const chunks = Math.max(1, Math.floor(Math.min(leftover, mostNewBytes) / chunkBytes));
    const newBytes = Math.min(chunks * chunkBytes, range.length - this.#loaded);
    const position = range.offset + this.#loaded;
    const { source } = this;
    const bytes = source.resident
      ? source.resident.slice(position - leftover, position + newBytes)
      : await this.#assemble(source, leftover, newBytes, stream);
    this.#current?.dispose();
    this.#current = bytes;
    this.#loaded += newBytes;
    return bytes;
  }

  async #assemble(
    source: ReadableSource,
    leftover: number,
    newBytes: number,
    stream: Stream,
  ): Promise<DeviceBuffer> {
    this.#readAhead(source);
    const first = this.#ahead[0];
    const inPlace = first?.bytes.byteLength === newBytes && leftover <= first.headroom;
    using window = inPlace
      ? first.buffer.slice(first.headroom - leftover)
      : this.runtime.allocate(leftover + newBytes);
    using tail = this.#current?.slice(this.#current.byteLength - leftover);
    if (tail) stream.copy(window, tail);

    for (let filled = leftover; filled < window.byteLength; ) {
      await using chunk = this.#ahead.shift() as Chunk;
      await chunk.stream.synchronize();
      using rest = window.slice(filled);
      if (!inPlace) stream.copy(rest, chunk.bytes);
      filled += chunk.bytes.byteLength;
      if (filled < window.byteLength) this.#readAhead(source);
    }
    return window.slice();
  }

  #readAhead(source: ReadableSource): void {
    const { range, chunkBytes, chunksAhead } = this.plan;
    while (this.#ahead.length <= chunksAhead) {
      const { value: next } = this.#unread.next();
      if (!next) return;
      const headroom = next.offset > 0 ? roundUp(chunkBytes * HEADROOM_SHARE, 64) : 0;
      const chunk = new Chunk(this.runtime, headroom, next.length);
      this.#ahead.push(chunk);
      chunk.stream.runOnHost([chunk.bytes], () =>
        source.read(chunk.bytes, range.offset + next.offset, this.#stop.signal),
      );
    }
  }
}
