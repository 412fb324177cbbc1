import * as fs from "node:fs";
import { Socket } from "node:net";
import { addAbortSignal } from "node:stream";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { KiB } from "../base/bytes.js";
import { ParallelCopy } from "../memory/copy/parallel.js";
import { PAST_THE_END } from "../memory/copy/piece-board.js";
import { HostRange } from "../memory/handle.js";
import type { Runtime } from "../memory/runtime.js";
import { changedError, describeFailure, fileError, onFile } from "./file-errors.js";
import { hostSource, type ReadableSource } from "./source.js";

// A bare descriptor, unlike a FileHandle, can be handed to workers and to a socket.
const open = promisify(fs.open);
const fstat = promisify(fs.fstat);
const read = promisify(fs.read);
const readFile = promisify<number, { signal: AbortSignal }, Buffer>(fs.readFile);
const close = promisify(fs.close);

/** Up to this size, one ordinary read is quicker than starting the workers. */
const SMALL_FILE_BYTES = 256 * KiB;

export async function openFileSource(
  runtime: Runtime,
  path: string,
  signal: AbortSignal,
): Promise<ReadableSource> {
  // A blocking call on an idle pipe could not be aborted.
  const fd = await onFile(
    path,
    "open",
    open(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK),
  );
  let stats: fs.BigIntStats;
  try {
    stats = await onFile(path, "read", fstat(fd, { bigint: true }));
    if (stats.isDirectory()) throw fileError(path, "cannot read: it is a directory");
  } catch (error) {
    await close(fd);
    throw error;
  }
  if (stats.isFile() && stats.size > SMALL_FILE_BYTES) return largeFile(runtime, path, fd, stats);

  // A pipe can be read only once, so it is kept whole. Its socket closes the descriptor.
  const whole = stats.isFIFO()
    ? buffer(addAbortSignal(signal, new Socket({ fd, writable: false })))
    : readFile(fd, { signal }).finally(() => close(fd));
  const reading = onFile(path, "read", whole);
  const bytes = await reading.finally(() => signal.throwIfAborted());
  return hostSource(runtime, path, new HostRange(bytes));
}

/** A regular file, which the device's workers read in parallel. */
function largeFile(
  runtime: Runtime,
  path: string,
  fd: number,
  opened: fs.BigIntStats,
): ReadableSource {
  const reader = new ParallelCopy(runtime, { kind: "from file", fd }, (outcome) =>
    outcome === PAST_THE_END
      ? changedError(path)
      : fileError(path, `cannot read: ${describeFailure({ errno: outcome })}`),
  );
  return {
    name: path,
    size: Number(opened.size),
    async peek(length) {
      const front = await onFile(path, "read", read(fd, new Uint8Array(length), 0, length, 0));
      return front.buffer.subarray(0, front.bytesRead);
    },
    read: (destination, position, signal) => reader.copy(destination.span, position, signal),
    async checkUnchanged() {
      const now = await onFile(path, "read", fstat(fd, { bigint: true }));
      if (now.size !== opened.size || now.mtimeNs !== opened.mtimeNs) throw changedError(path);
    },
    async [Symbol.asyncDispose]() {
      await reader[Symbol.asyncDispose]();
      await close(fd);
    },
  };
}
