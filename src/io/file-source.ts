import type { BigIntStats } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import pLimit, { type LimitFunction } from "p-limit";
import { type ByteRange, KiB, MiB, rangesOf } from "../base/bytes.js";
import { allFinished } from "../base/lifetime.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import type { Runtime } from "../memory/runtime.js";
import { changedError, fileError, onFile } from "./file-errors.js";
import { READ_PIECE } from "./read-task.js";
import { type ByteSource, hostSource } from "./source.js";

const PIECE_BYTES = Number(process.env.X_PIECE ?? 4) * MiB;
/** Up to this size, one ordinary read is quicker than starting the workers. */
const SMALL_FILE_BYTES = 256 * KiB;
const MOST_RING_SLOTS = 48;

export async function openFileSource(path: string, signal: AbortSignal): Promise<ByteSource> {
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
    source = new FileSource(path, handle, stats);
    return source;
  } finally {
    if (!source) await handle.close();
  }
}

/** Bounds the pieces in flight on each device, and with them its ring of pinned buffers. */
const rings = new WeakMap<Runtime, LimitFunction>();

function ringOf(runtime: Runtime): LimitFunction {
  const { workers, link } = runtime.backend;
  const slots = Number(process.env.X_SLOTS ?? 2 * workers.count);
  const ring = rings.get(runtime) ?? pLimit(link ? Math.min(slots, MOST_RING_SLOTS) : slots);
  rings.set(runtime, ring);
  return ring;
}

/** A regular file, which the device's workers read in parallel. */
class FileSource implements ByteSource {
  readonly size: number;

  constructor(
    readonly name: string,
    private readonly handle: FileHandle,
    private readonly opened: BigIntStats,
  ) {
    this.size = Number(opened.size);
  }

  async peek(length: number): Promise<Uint8Array> {
    const reading = this.handle.read(new Uint8Array(length), 0, length, 0);
    const { buffer, bytesRead } = await onFile(this.name, "read", reading);
    return buffer.subarray(0, bytesRead);
  }

  async read(destination: DeviceBuffer, position: number, signal: AbortSignal): Promise<void> {
    const { runtime, address, byteLength } = destination;
    const { workers, link } = runtime.backend;
    using _inUse = destination.retain();
    const readPiece = async ({ offset, length }: ByteRange): Promise<void> => {
      signal.throwIfAborted();
      using slot = link && runtime.allocatePinned(length);
      const problem = await workers.run(READ_PIECE, {
        fd: this.handle.fd,
        position: position + offset,
        length,
        destination: address + offset,
        staging: slot && link && { address: slot.address, link },
      });
      if (problem) throw fileError(this.name, `cannot read: ${problem}`);
    };
    const ring = ringOf(runtime);
    await allFinished(
      Array.from(rangesOf(byteLength, PIECE_BYTES), (piece) => ring(readPiece, piece)),
    );
  }

  async checkUnchanged(): Promise<void> {
    const now = await onFile(this.name, "read", this.handle.stat({ bigint: true }));
    if (now.size !== this.opened.size || now.mtimeNs !== this.opened.mtimeNs) {
      throw changedError(this.name);
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.handle.close();
  }
}
