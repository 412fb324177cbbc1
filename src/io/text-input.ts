// Inputs of any kind as UTF-8 text that can be read more than once.
import { Readable } from "node:stream";
import { isUint8Array } from "node:util/types";
import { KiB } from "../base/bytes.js";
import { UsageError } from "../base/errors.js";
import type { Progress } from "../base/progress.js";
import type { Work } from "../memory/calls.js";
import type { Access } from "../memory/ordering.js";
import type { Runtime } from "../memory/runtime.js";
import { decoded, GZIP_MAGIC, gunzipped, piecesOf } from "./decode.js";
import { changedError, pathOf } from "./file-errors.js";
import { openPath } from "./file-source.js";
import { planSource } from "./plan-source.js";
import { SequentialSource } from "./sequential.js";
import type { ByteSource } from "./source.js";
import { Spool } from "./spool.js";

export const FRONT_BYTES = 64 * KiB;

/** An input, open until this is disposed of. */
export interface OpenText extends AsyncDisposable {
  readonly source: ByteSource;
  /** Before any decoding. */
  readonly stored: ByteSource;
  /** Its first bytes, if they have been read already. */
  readonly front?: Uint8Array;
}

/** A generator may fill its buffer again as soon as it is asked for more, and a stream asks early. */
async function* copiesOf(pieces: AsyncIterable<unknown>): AsyncGenerator<unknown, void> {
  for await (const piece of pieces) yield isUint8Array(piece) ? Buffer.from(piece) : piece;
}

/** A stream must have a listener at once, or its failure would end the process. */
export function asStream(input: unknown): Readable | undefined {
  if (!(Symbol.asyncIterator in Object(input))) return undefined;
  const stream =
    input instanceof Readable
      ? input
      : input instanceof ReadableStream && !input.locked
        ? Readable.fromWeb(input, { objectMode: true, highWaterMark: 1 })
        : Readable.from(copiesOf(input as AsyncIterable<unknown>), { highWaterMark: 1 });
  return stream.on("error", () => {});
}

export interface TextOptions {
  readonly name?: string;
  /** Undefined for UTF-8. */
  readonly encoding?: string;
  /** If not, a file is closed between its readings, so that a list of any length can be read. */
  readonly staysOpen: boolean;
}

export class TextInput implements AsyncDisposable {
  /** Set once the input turns out to be a stream. */
  spool: Spool | undefined;
  readonly #name: string;
  readonly #openStored: Work<ByteSource | Readable>;
  #kept: OpenText | undefined;
  #stored: Pick<ByteSource, "size" | "modified"> | undefined;
  /** How much of what is stored the decoding has taken. */
  #decodedUpTo: number | undefined;

  /** Streams come through `asStream`. */
  constructor(
    private readonly runtime: Runtime,
    access: Access,
    input: unknown,
    private readonly options: TextOptions,
  ) {
    const path = pathOf(input);
    this.#name = path ?? options.name ?? "<stream>";
    const open =
      input instanceof Readable
        ? async () => input
        : path === undefined
          ? planSource(runtime, access, input, options.name)
          : (signal: AbortSignal) => openPath(runtime, path, signal);
    if (!open) {
      throw new UsageError(
        "CSV comes from a path, a local file URL, a Uint8Array, a buffer, a stream, or an array of these",
      );
    }
    this.#openStored = open;
  }

  async open(signal: AbortSignal): Promise<OpenText> {
    const text = this.#kept ?? (await this.#openAnew(signal));
    if (!this.options.staysOpen && !this.spool) return text;
    this.#kept = text;
    return { ...text, [Symbol.asyncDispose]: async () => {} };
  }

  /** In stored bytes, for a reading that has come to `position` in the text. */
  progressAt(position: number): Progress {
    const totalBytes = this.#stored?.size ?? 0;
    const stored = Number.isFinite(position) ? (this.#decodedUpTo ?? position) : position;
    return { doneBytes: Math.min(stored, totalBytes), totalBytes };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#kept?.[Symbol.asyncDispose]();
  }

  async #openAnew(signal: AbortSignal): Promise<OpenText> {
    const opened = await this.#openStored(signal);
    const stored = opened instanceof Readable ? this.#spooled(opened) : opened;
    try {
      const { size, modified } = stored;
      const before = this.#stored ?? stored;
      if (before.size !== size || before.modified !== modified) throw changedError(stored.name);
      this.#stored = this.spool ? stored : { size, modified };
      const front = await stored.peek(0, FRONT_BYTES, signal);
      const isGzip = GZIP_MAGIC.every((byte, at) => front[at] === byte);
      const isText = !isGzip && !this.options.encoding;
      const source = isText ? stored : this.#decoding(stored, isGzip);
      const close = async (): Promise<void> => await source[Symbol.asyncDispose]();
      return { source, stored, front: isText ? front : undefined, [Symbol.asyncDispose]: close };
    } catch (error) {
      await stored[Symbol.asyncDispose]();
      throw error;
    }
  }

  #spooled(stream: Readable): ByteSource {
    const spool = new Spool(this.#name, stream, !this.options.encoding);
    this.spool = spool;
    return new SequentialSource(this.runtime, this.#name, (signal) => spool.read(signal), spool);
  }

  #decoding(stored: ByteSource, isGzip: boolean): ByteSource {
    const { name } = stored;
    const { encoding } = this.options;
    const pieces = (signal: AbortSignal): AsyncIterator<Uint8Array> => {
      const raw = piecesOf(stored, signal, (position) => {
        this.#decodedUpTo = position;
      });
      const bytes = isGzip ? gunzipped(name, raw, signal) : raw;
      return encoding ? decoded(name, bytes, encoding) : bytes;
    };
    return new SequentialSource(this.runtime, name, pieces, stored);
  }
}
