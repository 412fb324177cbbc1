import * as fs from "node:fs";
import { Socket } from "node:net";
import { addAbortSignal, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { GiB, KiB } from "../base/bytes.js";
import { ParallelCopy } from "../memory/copy/parallel.js";
import { PAST_THE_END } from "../memory/copy/piece-board.js";
import { HostRange } from "../memory/handle.js";
import type { Runtime } from "../memory/runtime.js";
import { Descriptor } from "./descriptor.js";
import { newCounters } from "./file/counters.js";
import { fileRoute } from "./file/route.js";
import { farFileOf } from "./file/segments.js";
import { FILE_SHIFT } from "./file/shift.js";
import { changedError, describeFailure, fileError, onFile } from "./file-errors.js";
import { hostSource, type ReadableSource } from "./source.js";

const read = promisify(fs.read);
const readFile = promisify<number, { signal: AbortSignal }, Buffer>(fs.readFile);

/** Up to this size, one ordinary read is quicker than starting the workers. */
const SMALL_FILE_BYTES = 256 * KiB;

/** A pipe or a device can be read only once, and so comes as a stream. */
export async function openPath(
  runtime: Runtime,
  path: string,
  signal: AbortSignal,
): Promise<ReadableSource | Readable> {
  const file = await Descriptor.open(path, fs.constants.O_RDONLY);
  const { fd, stats } = file;
  // A stream closes the descriptor.
  if (stats.isFIFO()) return new Socket({ fd, writable: false });
  if (!stats.isFile()) return fs.createReadStream(path, { fd });
  if (stats.size > SMALL_FILE_BYTES) return largeFile(runtime, file);

  const reading = readFile(fd, { signal }).finally(() => file[Symbol.asyncDispose]());
  return { ...(await keptWhole(runtime, path, reading, signal)), modified: String(stats.mtimeNs) };
}

/** What can be read only once is kept in host memory. */
export async function openFileSource(
  runtime: Runtime,
  path: string,
  signal: AbortSignal,
): Promise<ReadableSource> {
  const opened = await openPath(runtime, path, signal);
  if (!(opened instanceof Readable)) return opened;
  return await keptWhole(runtime, path, buffer(addAbortSignal(signal, opened)), signal);
}

async function keptWhole(
  runtime: Runtime,
  path: string,
  reading: Promise<Uint8Array>,
  signal: AbortSignal,
): Promise<ReadableSource> {
  const bytes = await onFile(path, "read", reading).finally(() => signal.throwIfAborted());
  return hostSource(runtime, path, new HostRange(bytes));
}

/** A regular file, which the device's workers read in parallel. */
function largeFile(runtime: Runtime, file: Descriptor): ReadableSource {
  const { path, fd, stats: opened } = file;
  const size = Number(opened.size);
  const runs = { offsets: Float64Array.of(0), positions: Float64Array.of(0, size) };
  const far = farFileOf(fd, "read", { runs, fileEnd: size }, true, newCounters());
  const errorFor = (outcome: number): Error =>
    outcome === PAST_THE_END
      ? changedError(path)
      : fileError(path, `cannot read: ${describeFailure({ errno: outcome })}`);
  const reader = new ParallelCopy(runtime, fileRoute(runtime, FILE_SHIFT, far, errorFor));
  return {
    name: path,
    size,
    modified: String(opened.mtimeNs),
    async peek(position, length) {
      const bytes = Buffer.allocUnsafeSlow(Math.min(length, size - position));
      for (let done = 0; done < bytes.length;) {
        const reading = read(fd, bytes, done, Math.min(bytes.length - done, GiB), position + done);
        const { bytesRead } = await onFile(path, "read", reading);
        if (bytesRead === 0) throw changedError(path);
        done += bytesRead;
      }
      return bytes;
    },
    read: (destination, position, signal) => reader.copy(destination.span, position, signal),
    async checkUnchanged() {
      const now = await file.stat();
      if (now.size !== opened.size || now.mtimeNs !== opened.mtimeNs) throw changedError(path);
    },
    async [Symbol.asyncDispose]() {
      reader[Symbol.dispose]();
      await file[Symbol.asyncDispose]();
    },
  };
}
