import type { Stream } from "../device/stream.js";
import { WindowReader } from "../io/windows.js";
import type { Place, ReadContext } from "./context.js";
import { FAULT } from "./contract.js";
import { describeFault } from "./faults.js";
import { MAX_CHUNK_BYTES } from "./plan.js";
import { type Scanned, scanWindow } from "./scan.js";

export interface ScanRequest {
  readonly start: Place;
  /** The end of the text to scan; by default, the source's. */
  readonly end?: number;
  readonly chunkBytes: number;
  readonly chunksAhead: number;
  /** The header's names, or none while it is being looked for. */
  readonly names: readonly string[];
}

/** Scans a source window by window. Faults are found here, and so in file order. */
export class Scanner implements AsyncDisposable {
  /** The first record that no window has finished. */
  place: Place;
  isDone = false;
  readonly #windows: WindowReader;
  #leftover = 0;

  constructor(
    private readonly context: ReadContext,
    private readonly request: ScanRequest,
  ) {
    const { start, end = context.source.size, chunkBytes, chunksAhead } = request;
    this.place = start;
    this.#windows = new WindowReader(context.runtime, context.source, {
      range: { offset: start.position, length: end - start.position },
      chunkBytes,
      chunksAhead,
      mostNewBytes: Math.max(chunkBytes, MAX_CHUNK_BYTES),
    });
  }

  async next(stream: Stream): Promise<Scanned> {
    const { context } = this;
    const { names } = this.request;
    context.signal.throwIfAborted();
    const window = await this.#windows.next(this.#leftover, stream);
    const scanned = await scanWindow(context, stream, window, names.length);
    const { fault, stop, linesBeforeStop } = scanned.summary;
    const line = this.place.line + linesBeforeStop;
    if (fault !== FAULT.NONE) {
      using faulty = scanned;
      throw await describeFault(context, window, faulty, line, names);
    }
    const finished = stop - scanned.begin;
    this.place = { position: window.position + finished, line };
    this.#leftover = window.bytes.byteLength - finished;
    this.isDone = window.isLast;
    return scanned;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#windows[Symbol.asyncDispose]();
  }
}
