import type { BigIntStats } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { KiB } from "../base/bytes.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import type { Runtime } from "../memory/runtime.js";
import { changedError, fileError, onFile } from "./file-errors.js";
import { ParallelReader } from "./parallel-reader.js";
import { type ByteSource, hostSource } from "./source.js";

/** Up to this size, one ordinary read is quicker than starting the workers. */
const SMALL_FILE_BYTES = 256 * KiB;

export async function openFileSource(
  runtime: Runtime,
  path: string,
  signal: AbortSignal,
): Promise<ByteSource> {
  const handle = await onFile(path, "open", open(path));
  let source: FileSource | undefined;
  try {
    const stats = await onFile(path, "read", handle.stat({ bigint: true }));
    if (stats.isDirectory()) throw fileError(path, "cannot read: it is a directory");
    // A pipe has no size and can be read only once.
    if (!stats.isFile() || stats.size <= SMALL_FILE_BYTES) {
      const reading = onFile(path, "read", handle.readFile({ signal }));
      return hostSource(path, await reading.finally(() => signal.throwIfAborted()));
    }
    source = new FileSource(runtime, path, handle, stats);
    return source;
  } finally {
    if (!source) await handle.close();
  }
}

/** A regular file, which the device's workers read in parallel. */
class FileSource implements ByteSource {
  readonly size: number;
  readonly #reader: ParallelReader;

  constructor(
    runtime: Runtime,
    readonly name: string,
    private readonly handle: FileHandle,
    private readonly opened: BigIntStats,
  ) {
    this.size = Number(opened.size);
    this.#reader = new ParallelReader(runtime, name, handle.fd);
  }

  async peek(length: number): Promise<Uint8Array> {
    const reading = this.handle.read(new Uint8Array(length), 0, length, 0);
    const { buffer, bytesRead } = await onFile(this.name, "read", reading);
    return buffer.subarray(0, bytesRead);
  }

  read(destination: DeviceBuffer, position: number, signal: AbortSignal): Promise<void> {
    return this.#reader.read(destination, position, signal);
  }

  async checkUnchanged(): Promise<void> {
    const now = await onFile(this.name, "read", this.handle.stat({ bigint: true }));
    if (now.size !== this.opened.size || now.mtimeNs !== this.opened.mtimeNs) {
      throw changedError(this.name);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#reader[Symbol.asyncDispose]();
    await this.handle.close();
  }
}
