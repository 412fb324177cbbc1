import { ColfeedError, UsageError } from "../../base/errors.js";
import { Scope } from "../../base/lifetime.js";
import type { DeviceBuffer, Memory } from "../../memory/buffer.js";
import type { CallOptions, DeferredCall, Work } from "../../memory/calls.js";
import { requireDistinctWrites } from "../../memory/copy/overlap.js";
import type { Place } from "../../memory/handle.js";
import type { Access } from "../../memory/ordering.js";
import type { OpenedFile } from "./opened.js";
import { Ranges } from "./ranges.js";
import { useFile } from "./requests.js";
import { transfer } from "./transfer.js";

/** Without `into` and its place, it goes to a new buffer. */
export interface Read {
  readonly offset: number;
  readonly length: number;
  readonly into: Memory | undefined;
  readonly place: Place | undefined;
}

class Waiting implements Read {
  readonly offset: number;
  readonly length: number;
  readonly into: Memory | undefined;
  readonly place: Place | undefined;
  readonly call: Promise<Memory>;
  resolve!: (result: Memory) => void;
  reject!: (error: unknown) => void;
  result: Memory | undefined;
  failure: { readonly error: unknown } | undefined;

  constructor(read: Read) {
    this.offset = read.offset;
    this.length = read.length;
    this.into = read.into;
    this.place = read.place;
    this.call = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
  }
}

type ReadAlone = (file: OpenedFile, read: Read, options: CallOptions) => Promise<Memory>;

/** Small reads of one file that are made one after another, and run as one call. */
export class ReadBatch implements DeferredCall {
  readonly #reads: Waiting[] = [];
  /** The callers may dispose of their buffers before the call starts. */
  readonly #held = new Scope();

  private constructor(
    private readonly file: OpenedFile,
    private readonly options: CallOptions,
    private readonly readAlone: ReadAlone,
  ) {}

  static joinable(file: OpenedFile, { signal, stream }: CallOptions, alone: ReadAlone): ReadBatch {
    const { calls } = file.runtime;
    const last = calls.deferred;
    if (last instanceof ReadBatch && last.file === file) {
      if (last.options.signal === signal && last.options.stream === stream) return last;
    }
    const batch = new ReadBatch(file, { signal, stream }, alone);
    calls.check(batch.options);
    calls.defer(batch);
    return batch;
  }

  add(read: Read): Promise<Memory> {
    if (read.place && !read.place.isOrdinary) this.#held.use(read.place.retain());
    const waiting = new Waiting(read);
    this.#reads.push(waiting);
    this.options.stream?.unreported.add(waiting.call);
    return waiting.call;
  }

  start(): void {
    const { file, options } = this;
    const reads = this.#reads;
    using _held = this.#held;
    if (reads.length === 1 || overlap(reads)) {
      for (const read of reads) {
        const alone = this.readAlone(file, read, options).then((result) => (read.result = result));
        this.#settleAfter(alone, [read]);
      }
      return;
    }
    const plan = (access: Access): Work<void> => {
      useFile(access, file, "read", rangesOf(reads));
      for (const { place, length } of reads) {
        if (place)
          access.addRange(place.owner, place.offset, place.offset + length, "write", false);
      }
      return async (signal) => {
        const failure = await this.#attempt(reads, signal);
        if (failure) throw failure.error;
      };
    };
    this.#settleAfter(file.runtime.calls.run(options, plan), reads);
  }

  #settleAfter(call: Promise<unknown>, reads: readonly Waiting[]): void {
    const settle = (error: unknown): void => {
      for (const read of reads) {
        this.options.stream?.unreported.delete(read.call);
        if (read.result) read.resolve(read.result);
        else read.reject(read.failure ? read.failure.error : error);
      }
    };
    void call.then(settle, settle);
  }

  /** After a failure it tries each half, so that every read gets the outcome it would have alone. */
  async #attempt(reads: Waiting[], signal: AbortSignal): Promise<Waiting["failure"]> {
    try {
      await this.#readAll(reads, signal);
      return undefined;
    } catch (error) {
      if (signal.aborted || !(error instanceof ColfeedError)) throw error;
      if (reads.length === 1) {
        (reads[0] as Waiting).failure = { error: this.file.runtime.calls.explain(error) };
        return reads[0]?.failure;
      }
    }
    const half = reads.length >> 1;
    const first = await this.#attempt(reads.slice(0, half), signal);
    // On a stream, the calls after a failure fail too.
    if (first && this.options.stream) return first;
    const second = await this.#attempt(reads.slice(half), signal);
    return first ?? second;
  }

  async #readAll(reads: Waiting[], signal: AbortSignal): Promise<void> {
    const { file } = this;
    using made = new Scope();
    const results = reads.map(
      ({ into, length }) => into ?? made.use(file.runtime.allocate(length)),
    );
    const memory = reads.map(({ place }, index) => place ?? (results[index] as DeviceBuffer).span);
    await transfer(file, { verb: "read", ranges: rangesOf(reads), memory }, signal);
    made.move();
    reads.forEach((read, index) => {
      read.result = results[index];
    });
  }
}

function rangesOf(reads: readonly Read[]): Ranges {
  const ranges = new Ranges(reads.length);
  for (const { offset, length } of reads) ranges.add(offset, length, 0);
  return ranges;
}

/** Reads into the same bytes must run in order. */
function overlap(reads: readonly Read[]): boolean {
  const addresses = new Float64Array(reads.length);
  const lengths = new Float64Array(reads.length);
  reads.forEach(({ place, length }, index) => {
    addresses[index] = place?.address ?? 0;
    lengths[index] = place ? length : 0;
  });
  try {
    requireDistinctWrites(addresses, lengths, "ranges");
    return false;
  } catch (error) {
    if (error instanceof UsageError) return true;
    throw error;
  }
}
