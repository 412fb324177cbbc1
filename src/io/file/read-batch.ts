// Runs many small reads of a file as one call.
import { ColfeedError, DeviceError } from "../../base/errors.js";
import type { DeviceBuffer, Memory } from "../../memory/buffer.js";
import type { CallOptions, Work } from "../../memory/calls.js";
import type { Place } from "../../memory/handle.js";
import type { Access } from "../../memory/ordering.js";
import { pastEndError } from "./failures.js";
import type { OpenedFile } from "./opened.js";
import { Ranges } from "./ranges.js";
import { type Read, useFile } from "./requests.js";
import { transfer } from "./transfer.js";

export class BatchedRead implements Read {
  readonly offset: number;
  readonly length: number;
  readonly into: Memory | undefined;
  readonly place: Place | undefined;
  readonly call: Promise<Memory>;
  result: Memory | undefined;
  failure: ColfeedError | undefined;
  readonly #ending = Promise.withResolvers<Memory>();

  constructor(
    readonly file: OpenedFile,
    read: Read,
    readonly signal: AbortSignal | undefined,
  ) {
    this.offset = read.offset;
    this.length = read.length;
    this.into = read.into;
    this.place = read.place;
    this.call = this.#ending.promise;
  }

  /** `error` is the batch's, for a read that has no outcome of its own. */
  settle(error: unknown): void {
    if (this.result) this.#ending.resolve(this.result);
    else this.#ending.reject(this.failure ?? error);
  }
}

/** Enough to single out several bad reads among very many, and soon spent if all are bad. */
const MOST_RETRIES = 256;

/** Gives the reads their outcomes, and fails if any did. Their destinations must not overlap. */
export function readBatch(
  file: OpenedFile,
  reads: BatchedRead[],
  options: CallOptions,
): Promise<void> {
  return file.runtime.calls.run(options, (access: Access): Work<void> => {
    useFile(access, file, "read", rangesOf(reads));
    for (const { place, length } of reads) {
      if (place) access.addRange(place.owner, place.offset, place.offset + length, "write", false);
    }
    return async (signal) => {
      // On a stream, the calls after a failure fail too.
      await new Attempts(file, signal, options.stream !== undefined).read(reads);
      const failure = reads.find((read) => read.failure)?.failure;
      if (failure) throw failure;
    };
  });
}

/** After a failure it tries each half, so that the reads that can succeed do. */
class Attempts {
  #retries = 0;
  #hasFailed = false;

  constructor(
    private readonly file: OpenedFile,
    private readonly signal: AbortSignal,
    private readonly stopsAtFailure: boolean,
  ) {}

  async read(reads: BatchedRead[]): Promise<void> {
    if (reads.length === 0 || (this.#hasFailed && this.stopsAtFailure)) return;
    try {
      await this.#readAll(reads);
    } catch (error) {
      const isOwn = error instanceof ColfeedError && !(error instanceof DeviceError);
      if (this.signal.aborted || !isOwn) throw error;
      await this.#retry(reads, error);
    }
  }

  async #retry(reads: BatchedRead[], error: ColfeedError): Promise<void> {
    const { file } = this;
    const isCutOff = ({ offset, length }: Read): boolean => offset + length > file.size;
    const firstCutOff = reads.findIndex(isCutOff);
    if (firstCutOff >= 0) {
      for (const read of reads.filter(isCutOff)) {
        read.failure = pastEndError(file, Ranges.single(read.offset, read.length), "has shrunk");
      }
      const tried = this.stopsAtFailure ? reads.slice(0, firstCutOff) : reads;
      await this.read(tried.filter((read) => !read.failure));
      this.#hasFailed = true;
    } else if (reads.length === 1 || ++this.#retries > MOST_RETRIES) {
      for (const read of reads) read.failure = error;
      this.#hasFailed = true;
    } else {
      await this.read(reads.slice(0, reads.length >> 1));
      await this.read(reads.slice(reads.length >> 1));
    }
  }

  async #readAll(reads: BatchedRead[]): Promise<void> {
    const { file } = this;
    using made = new DisposableStack();
    const results = reads.map(
      ({ into, length }) => into ?? made.use(file.runtime.allocate(length)),
    );
    const memory = reads.map(({ place }, index) => place ?? (results[index] as DeviceBuffer).span);
    await transfer(file, { verb: "read", ranges: rangesOf(reads), memory }, this.signal);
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
