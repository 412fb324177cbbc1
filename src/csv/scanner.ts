import type { Stream } from "../device/stream.js";
import type { ByteSource } from "../io/source.js";
import { WindowReader } from "../io/windows.js";
import type { ReadContext } from "./context.js";
import { FAULT } from "./contract.js";
import type { Place } from "./detect/records.js";
import { type CsvError, describeFault } from "./faults.js";
import { MAX_CHUNK_BYTES } from "./plan.js";
import { type Format, type Index, scanWindow } from "./scan.js";

export interface TextRange {
  readonly start: Place;
  readonly end: number;
}

export interface ScanRange extends TextRange {
  readonly chunkBytes: number;
  readonly chunksAhead: number;
}

/** Scanning its range alone finds its rows again. */
export interface Scanned extends Index, TextRange {
  /** It follows the finished records. The caller throws it, unless those hold all that it needs. */
  readonly fault?: CsvError;
}

/** Scans a source window by window. */
export class Scanner implements AsyncDisposable {
  /** The first record that no window has finished. */
  place: Place;
  isDone: boolean;
  readonly #windows: WindowReader;
  #leftover = 0;

  constructor(
    private readonly context: ReadContext,
    private readonly source: ByteSource,
    private readonly format: Format,
    { start, end, chunkBytes, chunksAhead }: ScanRange,
  ) {
    this.place = start;
    this.isDone = start.position >= Math.min(end, source.size);
    this.#windows = new WindowReader(context.runtime, source, {
      range: { offset: start.position, length: end - start.position },
      chunkBytes,
      chunksAhead,
      mostNewBytes: Math.max(chunkBytes, MAX_CHUNK_BYTES),
    });
  }

  async next(stream: Stream): Promise<Scanned> {
    const { context, place: start } = this;
    context.signal.throwIfAborted();
    const window = await this.#windows.next(this.#leftover, stream, context.signal);
    using scope = new DisposableStack();
    const index = scope.use(await scanWindow(context, stream, window, this.format));
    const { stop, linesBeforeStop } = index.summary;
    const line = start.line + linesBeforeStop;
    const fault =
      index.summary.fault === FAULT.NONE
        ? undefined
        : await describeFault(context, this.source.name, window, index, line);
    const finished = fault ? window.bytes.byteLength : stop - index.begin;
    this.place = { position: window.position + finished, line };
    this.#leftover = window.bytes.byteLength - finished;
    this.isDone = window.isLast || fault !== undefined;
    scope.move();
    return { ...index, start, end: this.place.position, fault };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#windows[Symbol.asyncDispose]();
  }
}
