import pLimit from "p-limit";
import { deferFailure, unlessAborted } from "../base/lifetime.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import { copyOrdinary } from "../memory/copy/host-array.js";
import { HostRange } from "../memory/handle.js";
import type { Runtime } from "../memory/runtime.js";
import type { ReadableSource } from "./source.js";

/** Gives the same bytes from their start each time, until the signal aborts. */
export type Pieces = (signal: AbortSignal) => AsyncIterator<Uint8Array>;

interface Cursor {
  readonly pieces: AsyncIterator<Uint8Array>;
  readonly stop: AbortController;
  position: number;
  /** What is left of the latest piece. */
  rest: Uint8Array;
  /** It outlasts a read that is aborted, so that the next read misses nothing. */
  arriving?: Promise<IteratorResult<Uint8Array>>;
}

/** Bytes that come only in order, such as those of gzip. Going back starts them again. */
export class SequentialSource implements ReadableSource {
  size = Number.POSITIVE_INFINITY;
  readonly #turns = pLimit(1);
  #cursor: Cursor | undefined;
  #staging = new Uint8Array();

  constructor(
    private readonly runtime: Runtime,
    readonly name: string,
    private readonly pieces: Pieces,
    /** Where the pieces come from. It is disposed of with this. */
    private readonly origin: Pick<ReadableSource, "checkUnchanged"> & AsyncDisposable,
  ) {}

  peek(position: number, length: number, signal: AbortSignal): Promise<Uint8Array> {
    return this.#turns(() => this.#fill(Buffer.allocUnsafeSlow(length), position, signal));
  }

  read({ span }: DeviceBuffer, position: number, signal: AbortSignal): Promise<void> {
    return this.#turns(async () => {
      const { byteLength } = span;
      if (this.#staging.length < byteLength) this.#staging = Buffer.allocUnsafeSlow(byteLength);
      const bytes = await this.#fill(this.#staging.subarray(0, byteLength), position, signal);
      const upload = { host: new HostRange(bytes), span: span.part(0, bytes.length) };
      await copyOrdinary(this.runtime, [{ direction: "upload", ...upload }], signal, true);
    });
  }

  checkUnchanged(): Promise<void> {
    return this.origin.checkUnchanged();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#leave();
    await this.origin[Symbol.asyncDispose]();
  }

  /** It looks one piece ahead, so that `size` is known once the last byte has been read. */
  async #fill(target: Uint8Array, position: number, signal: AbortSignal): Promise<Uint8Array> {
    signal.throwIfAborted();
    if (position >= this.size) return target.subarray(0, 0);
    if (this.#cursor && position < this.#cursor.position) await this.#leave();
    this.#cursor ??= this.#start();
    const cursor = this.#cursor;
    let filled = 0;
    while (
      (cursor.rest.length > 0 || (await this.#advance(cursor, signal))) &&
      filled < target.length
    ) {
      const skipped = position + filled - cursor.position;
      const taken = cursor.rest.subarray(skipped, skipped + target.length - filled);
      target.set(taken, filled);
      filled += taken.length;
      const used = Math.min(skipped + taken.length, cursor.rest.length);
      cursor.rest = cursor.rest.subarray(used);
      cursor.position += used;
    }
    return target.subarray(0, filled);
  }

  async #advance(cursor: Cursor, signal: AbortSignal): Promise<boolean> {
    while (cursor.rest.length === 0) {
      cursor.arriving ??= deferFailure(cursor.pieces.next());
      const { done, value } = await unlessAborted(cursor.arriving, signal);
      if (done) {
        this.size = cursor.position;
        return false;
      }
      cursor.arriving = undefined;
      cursor.rest = value;
    }
    return true;
  }

  #start(): Cursor {
    const stop = new AbortController();
    return { pieces: this.pieces(stop.signal), stop, position: 0, rest: new Uint8Array() };
  }

  async #leave(): Promise<void> {
    const cursor = this.#cursor;
    this.#cursor = undefined;
    cursor?.stop.abort();
    await Promise.allSettled([cursor?.pieces.return?.()]);
  }
}
