import { addAbortListener } from "node:events";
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

/** Consecutive bytes of a source, on the device until the next window is asked for. */
export interface Window {
  readonly bytes: DeviceBuffer;
  readonly position: number;
  readonly isLast: boolean;
}

/** A leftover up to this share of a chunk is put in front of it, which saves copying the chunk. */
const HEADROOM_SHARE = 1 / 64;

/** Nobody sees it. The default reason takes 0.1 ms to make, for its stack. */
const LEFT = new Error("the source is no longer read");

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
  /** How far the source is on the device, from the range's start. */
  #loaded = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly source: ByteSource,
    private readonly plan: WindowPlan,
  ) {
    this.#unread = rangesOf(this.#length, plan.chunkBytes);
  }

  /** It is Infinity until a read has met the end of a sequential source. */
  get #length(): number {
    const { offset, length } = this.plan.range;
    return Math.min(length, this.source.size - offset);
  }

  /**
   * The last `leftover` bytes of the previous window, then a chunk of new ones. Work on `stream`
   * sees them. A long leftover doubles the window, so that scanning it again and again takes linear
   * time in all.
   */
  async next(leftover: number, stream: Stream, signal: AbortSignal): Promise<Window> {
    const { range, chunkBytes, mostNewBytes } = this.plan;
    const chunks = Math.max(1, Math.floor(Math.min(leftover, mostNewBytes) / chunkBytes));
    const newBytes = Math.min(chunks * chunkBytes, this.#length - this.#loaded);
    const position = range.offset + this.#loaded - leftover;
    const { source } = this;
    const bytes = source.resident
      ? source.resident.slice(position, position + leftover + newBytes)
      : await this.#assemble(source, leftover, newBytes, stream, signal);
    this.#current?.dispose();
    this.#current = bytes;
    this.#loaded += bytes.byteLength - leftover;
    return { bytes, position, isLast: this.#loaded === this.#length };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stop.abort(LEFT);
    this.#current?.dispose();
    for (const chunk of this.#ahead.splice(0)) await chunk[Symbol.asyncDispose]();
  }

  async #assemble(
    source: ReadableSource,
    leftover: number,
    newBytes: number,
    stream: Stream,
    signal: AbortSignal,
  ): Promise<DeviceBuffer> {
    // A stream may never give the bytes that are waited for.
    using _linked = addAbortListener(signal, () => this.#stop.abort(signal.reason));
    this.#readAhead(source);
    const first = this.#ahead[0];
    const inPlace = first && first.bytes.byteLength >= newBytes && leftover <= first.headroom;
    using window = inPlace
      ? first.buffer.slice(first.headroom - leftover)
      : this.runtime.allocate(leftover + newBytes);
    using tail = this.#current?.slice(this.#current.byteLength - leftover);
    if (tail) stream.copy(window, tail);

    const end = (): number => leftover + Math.min(newBytes, this.#length - this.#loaded);
    for (let filled = leftover; filled < end();) {
      await using chunk = this.#ahead.shift() as Chunk;
      await chunk.stream.synchronize();
      using arrived = chunk.bytes.slice(0, Math.min(chunk.bytes.byteLength, end() - filled));
      using rest = window.slice(filled);
      if (!inPlace) stream.copy(rest, arrived);
      filled += arrived.byteLength;
      if (filled < end()) this.#readAhead(source);
    }
    return window.slice(0, end());
  }

  #readAhead(source: ReadableSource): void {
    const { range, chunkBytes, chunksAhead } = this.plan;
    while (this.#ahead.length <= chunksAhead) {
      const { value: next } = this.#unread.next();
      if (!next || next.offset >= this.#length) return;
      const headroom = next.offset > 0 ? roundUp(chunkBytes * HEADROOM_SHARE, 64) : 0;
      const chunk = new Chunk(this.runtime, headroom, next.length);
      this.#ahead.push(chunk);
      chunk.stream.runOnHost([chunk.bytes], () =>
        source.read(chunk.bytes, range.offset + next.offset, this.#stop.signal),
      );
    }
  }
}
