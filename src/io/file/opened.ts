import { KiB } from "../../base/bytes.js";
import { UsageError } from "../../base/errors.js";
import { printable } from "../../base/text.js";
import { Span } from "../../memory/pool/allocation.js";
import type { Runtime } from "../../memory/runtime.js";
import type { FileSettings } from "../../memory/settings.js";
import type { CuFileHandle } from "../cufile/handle.js";
import { isPartlyRegistered } from "../cufile/registration.js";
import type { Descriptor } from "../descriptor.js";
import { newCounters } from "./counters.js";
import { Cursor } from "./cursor.js";
import { type FileMode, MODES } from "./modes.js";
import type { Verb } from "./segments.js";
import type { Request } from "./transfer.js";

/** How a file's bytes travel. */
export interface Transport {
  /** Through the page cache, past it with O_DIRECT, or through cuFile. */
  readonly name: "buffered" | "direct" | "cufile";
  /** Why, in a sentence. */
  readonly reason: string;
}

/** What a file is read and written through. */
export interface Channels {
  readonly buffered: Descriptor;
  readonly direct?: Descriptor;
  readonly cuFile?: CuFileHandle;
  readonly transport: Transport;
}

/** O_DIRECT needs offsets, lengths and addresses in whole blocks, and no disk has larger ones. */
const DIRECT_BLOCK_BYTES = 4 * KiB;
const CUFILE_THRESHOLD = 64 * KiB;

/** An open file's state. The calls in progress keep it open. */
export class OpenedFile implements AsyncDisposable {
  readonly counters = newCounters();
  readonly settings: FileSettings;
  readonly path: string;
  /** Devices have none. */
  readonly hasSize: boolean;
  /** As last seen. */
  size: number;
  readonly cursor: Cursor;
  #users = 0;
  #writers = 0;
  #onUnused: (() => void) | undefined;
  #closing: Promise<void> | undefined;

  constructor(
    readonly runtime: Runtime,
    readonly mode: FileMode,
    readonly channels: Channels,
  ) {
    const { path, stats } = channels.buffered;
    this.settings = runtime.shared.settings.files ?? {};
    this.path = path;
    this.hasSize = stats.isFile();
    this.size = MODES[mode].empties ? 0 : Number(stats.size);
    this.cursor = new Cursor(mode === "a" ? this.size : 0);
    runtime.dependents.add(this);
  }

  get cuFile(): CuFileHandle | undefined {
    return this.channels.cuFile;
  }

  fdFor(verb: Verb): number {
    const { buffered, direct = buffered } = this.channels;
    return (verb === "read" ? direct : buffered).fd;
  }

  blockBytes(verb: Verb): number {
    return verb === "read" && this.channels.direct ? DIRECT_BLOCK_BYTES : 1;
  }

  /** Whether it reads a regular file through the page cache. */
  usesCache(verb: Verb): boolean {
    return verb === "read" && this.hasSize && !this.channels.direct;
  }

  suitsCuFile(verb: Verb, rangeBytes: number): boolean {
    const threshold = this.settings.cuFileThreshold ?? CUFILE_THRESHOLD;
    return this.cuFile?.verbs.includes(verb) === true && rangeBytes >= threshold;
  }

  prefersCuFile({ verb, ranges, memory }: Request): boolean {
    if (!(memory instanceof Span) || memory.isPinned || !ranges.isPacked) return false;
    const isSuited = this.suitsCuFile(verb, ranges.totalBytes / ranges.count);
    return isSuited && !isPartlyRegistered(memory.part(0, ranges.totalBytes));
  }

  /** `what` describes the bytes, in case the file cannot be used for them. */
  requireUsable(verb: Verb | "sync", what: () => string): void {
    if (this.#closing) throw this.refusal(verb, what(), "the file is closed");
    if (verb === "sync" || MODES[this.mode][verb]) return;
    throw this.refusal(verb, what(), `it was opened with mode "${this.mode}"`);
  }

  refusal(verb: string, what: string, problem: string): UsageError {
    return new UsageError(printable(`${this.path}: cannot ${verb} ${what}: ${problem}`));
  }

  get isBeingWritten(): boolean {
    return this.#writers > 0;
  }

  /** Keeps the file open until the result is disposed of. */
  retain(writes: boolean): Disposable {
    this.#users++;
    if (writes) this.#writers++;
    const release = (): void => {
      if (writes) this.#writers--;
      if (--this.#users === 0) this.#onUnused?.();
    };
    return { [Symbol.dispose]: release };
  }

  async refreshSize(): Promise<number> {
    this.size = Number((await this.channels.buffered.stat()).size);
    return this.size;
  }

  noteWrittenUpTo(end: number): void {
    if (this.hasSize) this.size = Math.max(this.size, end);
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.runtime.calls.startDeferred();
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    if (this.#users > 0) await new Promise<void>((resolve) => (this.#onUnused = resolve));
    try {
      await using _buffered = this.channels.buffered;
      await using _direct = this.channels.direct;
      await using _cuFile = this.channels.cuFile;
    } finally {
      this.runtime.dependents.delete(this);
    }
  }
}
