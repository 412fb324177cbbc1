import { KiB } from "../base/bytes.js";
import type { Stream } from "../device/stream.js";
import { WindowReader } from "../io/windows.js";
import type { Place, ReadContext } from "./context.js";
import { FAULT } from "./contract.js";
import { describeFault } from "./faults.js";
import { MAX_CHUNK_BYTES } from "./plan.js";
import { type Scanned, scanWindow } from "./scan.js";

const CHUNKS_AHEAD = 4;
/** The header is nearly always within this much text, and the rest is scanned again after it. */
const HEADER_WINDOW_BYTES = 64 * KiB;

/** Scans a source window by window. Faults are found here, and so in file order. */
export class Scanner implements AsyncDisposable {
  /** The first record that no window has finished. */
  place: Place;
  /** Until the header's names are set, a window finishes nothing past its first filled record. */
  names: readonly string[] = [];
  isDone = false;
  readonly #windows: WindowReader;
  #leftover = 0;

  constructor(
    private readonly context: ReadContext,
    start: Place,
    end = context.source.size,
    chunkBytes = context.chunkBytes,
  ) {
    this.place = start;
    this.#windows = new WindowReader(context.runtime, context.source, {
      range: { offset: start.position, length: end - start.position },
      chunkBytes,
      chunksAhead: CHUNKS_AHEAD,
      mostNewBytes: Math.max(chunkBytes, MAX_CHUNK_BYTES),
    });
  }

  async next(stream: Stream): Promise<Scanned> {
    const { context, names } = this;
    context.signal.throwIfAborted();
    const wantedBytes = names.length > 0 ? Infinity : HEADER_WINDOW_BYTES;
    using window = await this.#windows.next(this.#leftover, stream, wantedBytes);
    const scanned = await scanWindow(context, stream, window, names.length);
    const { fault, filled, stop, linesBeforeStop } = scanned.summary;
    const line = this.place.line + linesBeforeStop;
    if (fault !== FAULT.NONE) {
      using faulty = scanned;
      throw await describeFault(context, window, faulty, line, names);
    }
    const finished = stop - scanned.begin;
    this.place = { position: window.position + finished, line };
    this.#leftover = window.bytes.byteLength - finished;
    this.isDone = window.isLast && (names.length > 0 || filled === 0);
    return scanned;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#windows[Symbol.asyncDispose]();
  }
}
