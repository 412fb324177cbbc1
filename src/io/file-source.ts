import * as fs from "node:fs";
import { Socket } from "node:net";
import { addAbortSignal } from "node:stream";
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

export async function openFileSource(
  runtime: Runtime,
  path: string,
  signal: AbortSignal,
): Promise<ReadableSource> {
  const file = await Descriptor.open(path, fs.constants.O_RDONLY);
  const { fd, stats } = file;
  if (stats.isFile() && stats.size > SMALL_FILE_BYTES) return largeFile(runtime, file);

  // A pipe can be read only once, so it is kept whole. Its socket closes the descriptor.
  const whole = stats.isFIFO()
    ? buffer(addAbortSignal(signal, new Socket({ fd, writable: false })))
    : readFile(fd, { signal }).finally(() => file[Symbol.asyncDispose]());
  const reading = onFile(path, "read", whole);
  const bytes = await reading.finally(() => signal.throwIfAborted());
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
    async peek(position, length) {
      const bytes = Buffer.allocUnsafeSlow(Math.min(length, size - position));
      for (let done = 0; done < bytes.length; ) {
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
