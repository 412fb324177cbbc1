import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import type { Readable } from "node:stream";
import { isUint8Array } from "node:util/types";
import { MiB } from "../base/bytes.js";
import { shown, UsageError } from "../base/errors.js";
import { deferFailure, unlessAborted } from "../base/lifetime.js";
import { onFile } from "./file-errors.js";
import { temporaryIn } from "./output.js";

const MEMORY_BYTES = 16 * MiB;
const PIECE_BYTES = 4 * MiB;

// Node ends the process if it collects a FileHandle that is still open.
const forgotten = new FinalizationRegistry<FileHandle>((file) => void deferFailure(file.close()));

/** Keeps a stream as it is read, so that it can be read again: in a file, and its tail in memory. */
export class Spool implements AsyncDisposable {
  /** Set this if the next reading is the last, and nothing more is kept. */
  isLastReading = false;
  readonly #upstream: AsyncIterator<unknown>;
  #file: FileHandle | undefined;
  #fileBytes = 0;
  #tail = Buffer.alloc(0);
  #tailBytes = 0;
  #pulling: Promise<void> | undefined;
  #hasEnded = false;
  #halfPair = "";

  constructor(
    private readonly name: string,
    private readonly stream: Readable,
    /** A string is text already, and cannot be decoded. */
    private readonly takesStrings: boolean,
  ) {
    this.#upstream = stream[Symbol.asyncIterator]();
  }

  async *read(signal: AbortSignal): AsyncGenerator<Uint8Array, void> {
    const keeps = !this.isLastReading;
    for (let position = 0; ;) {
      if (position < this.#fileBytes + this.#tailBytes) {
        const piece = await this.#keptAt(position);
        position += piece.length;
        yield piece;
      } else if (this.#pulling) {
        await unlessAborted(this.#pulling, signal);
      } else if (this.#hasEnded) {
        return;
      } else if (keeps) {
        this.#pulling = deferFailure(this.#pull());
      } else {
        yield await unlessAborted(this.#nextPiece(), signal);
      }
    }
  }

  async checkUnchanged(): Promise<void> {}

  async [Symbol.asyncDispose](): Promise<void> {
    this.#hasEnded = true;
    this.stream.destroy();
    await this.#file?.close();
  }

  async #nextPiece(): Promise<Uint8Array> {
    const { done, value } = await onFile(this.name, "read", this.#upstream.next());
    this.#hasEnded ||= done === true;
    if (this.#hasEnded) return this.#encode("");
    if (isUint8Array(value)) return value;
    if (typeof value === "string" && this.takesStrings) return this.#encode(value);
    const wanted = this.takesStrings ? "bytes or strings" : "bytes if an encoding is given";
    throw new UsageError(`a stream must give ${wanted}, not ${shown(value)}`);
  }

  /** A surrogate pair may lie across two strings. */
  #encode(piece: string): Uint8Array {
    const text = this.#halfPair + piece;
    this.#halfPair =
      !this.#hasEnded && /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
    return Buffer.from(text.slice(0, text.length - this.#halfPair.length));
  }

  /** A failure stays in `#pulling`, for every later reading to meet at the same place. */
  async #pull(): Promise<void> {
    const piece = await this.#nextPiece();
    if (this.#tailBytes > 0 && this.#tailBytes + piece.length > MEMORY_BYTES) {
      await onFile(tmpdir(), `keep a copy of ${this.name}`, this.#spill());
    }
    const bytes = this.#tailBytes + piece.length;
    if (bytes > this.#tail.length) {
      const room = Math.max(bytes, Math.min(4 * bytes + this.#fileBytes, MEMORY_BYTES));
      const tail = Buffer.allocUnsafeSlow(room);
      this.#tail.copy(tail, 0, 0, this.#tailBytes);
      this.#tail = tail;
    }
    this.#tail.set(piece, this.#tailBytes);
    this.#tailBytes = bytes;
    this.#pulling = undefined;
  }

  async #spill(): Promise<void> {
    if (!this.#file) {
      const path = temporaryIn(tmpdir());
      this.#file = await open(path, "ax+", 0o600);
      forgotten.register(this, this.#file);
      await unlink(path);
      if (this.#hasEnded) return await this.#file.close();
    }
    await this.#file.appendFile(this.#tail.subarray(0, this.#tailBytes));
    this.#fileBytes += this.#tailBytes;
    // A reader may still hold a piece of the old tail.
    this.#tail = Buffer.alloc(0);
    this.#tailBytes = 0;
  }

  async #keptAt(position: number): Promise<Uint8Array> {
    const inTail = position - this.#fileBytes;
    if (inTail >= 0) return this.#tail.subarray(inTail, this.#tailBytes);
    const piece = Buffer.allocUnsafeSlow(Math.min(PIECE_BYTES, -inTail));
    const reading = (this.#file as FileHandle).read(piece, 0, piece.length, position);
    const { bytesRead } = await onFile(tmpdir(), `read the copy of ${this.name}`, reading);
    return piece.subarray(0, bytesRead);
  }
}
