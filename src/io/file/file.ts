import { deferFailure } from "../../base/lifetime.js";
import type { ProgressOptions } from "../../base/progress.js";
import type { DeviceBuffer, Memory } from "../../memory/buffer.js";
import type { CallOptions } from "../../memory/calls.js";
import { type FileStats, statsOf } from "./counters.js";
import type { FileMode } from "./modes.js";
import type { OpenedFile, Transport } from "./opened.js";
import type { FileRanges, Whole } from "./ranges.js";
import { read } from "./read.js";
import { type ReadRanges, readRanges, sync, write, writeRanges } from "./requests.js";

export interface TransferOptions extends CallOptions, ProgressOptions {}

export interface ReadRangesOptions<Target = Memory> extends TransferOptions {
  /** Receives the bytes, in place of a new device buffer. */
  readonly into?: Target;
}

export interface ReadOptions<Target = Memory> extends ReadRangesOptions<Target> {
  /** By default, 0. */
  readonly offset?: Whole;
  /** By default, all of `into`, or else the rest of the file. */
  readonly length?: Whole;
}

export interface WriteOptions extends TransferOptions {
  /** By default, where the last `write` ended. */
  readonly offset?: Whole;
}

const forgotten = new FinalizationRegistry<OpenedFile>((opened) =>
  deferFailure(opened[Symbol.asyncDispose]()),
);

/** A file that is read and written to and from a device's memory, pinned memory or typed arrays. */
export class DeviceFile implements AsyncDisposable {
  readonly #opened: OpenedFile;

  /** @internal */
  constructor(opened: OpenedFile) {
    this.#opened = opened;
    forgotten.register(this, opened, this);
  }

  get path(): string {
    return this.#opened.path;
  }

  get mode(): FileMode {
    return this.#opened.mode;
  }

  /** In bytes, as last seen. It follows this object's writes, but not another's. */
  get size(): number {
    return this.#opened.size;
  }

  get transport(): Transport {
    return this.#opened.channels.transport;
  }

  stats(): FileStats {
    return statsOf(this.#opened.counters);
  }

  /** Reads one range, all of which must exist. Small reads that are made together are batched. */
  read<Target extends Memory = DeviceBuffer>(options: ReadOptions<Target> = {}): Promise<Target> {
    return read(this.#opened, options) as Promise<Target>;
  }

  /** Reads any ranges, in any order, into one buffer. */
  readRanges<Target extends Memory = DeviceBuffer>(
    ranges: FileRanges,
    options: ReadRangesOptions<Target> = {},
  ): Promise<ReadRanges<Target>> {
    return readRanges(this.#opened, ranges, options) as Promise<ReadRanges<Target>>;
  }

  /** Writes all of `from`, which must not change until the promise settles. */
  write(from: Memory, options: WriteOptions = {}): Promise<void> {
    return write(this.#opened, from, options);
  }

  /** Writes parts of `from` to ranges, which must not overlap. */
  writeRanges(from: Memory, ranges: FileRanges, options: TransferOptions = {}): Promise<void> {
    return writeRanges(this.#opened, from, ranges, options);
  }

  /** Resolves when the writes made so far are on the disk. */
  sync(options: CallOptions = {}): Promise<void> {
    return sync(this.#opened, options);
  }

  /** Closes the file, once its calls in progress have ended. */
  dispose(): Promise<void> {
    forgotten.unregister(this);
    return this.#opened[Symbol.asyncDispose]();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }
}
