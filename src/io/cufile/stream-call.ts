import { MiB } from "../../base/bytes.js";
import type { Stream } from "../../device/stream.js";
import type { Span } from "../../memory/pool/allocation.js";
import { count } from "../file/counters.js";
import type { OpenedFile } from "../file/opened.js";
import type { Request } from "../file/transfer.js";
import { SUBMIT_TO_STREAM } from "./tasks.js";

/** A call on a stream cannot be cancelled, and longer ones go faster on several workers. */
const MOST_BYTES = 16 * MiB;

/**
 * Puts a single range's transfer on the GPU's own stream, if cuFile suits it. Call the result once
 * the stream has got there. If it returns false, the workers must do the transfer or find the fault.
 */
export function enqueueStreamCall(
  file: OpenedFile,
  request: Request,
  stream: Stream,
): (() => boolean) | undefined {
  const { runtime, cuFile, counters } = file;
  const { verb, ranges, onProgress } = request;
  const { totalBytes } = ranges;
  const isShort = ranges.count === 1 && totalBytes > 0 && totalBytes <= MOST_BYTES;
  if (!cuFile || !isShort || !file.prefersCuFile(request)) return undefined;

  const span = (request.memory as Span).part(ranges.bufferOffsets[0] as number, totalBytes);
  const memory = runtime.allocateForJobs(32);
  const words = memory.as(BigInt64Array);
  stream.runOnQueue([], async (queue) => {
    const target = cuFile.targeting(span);
    const base = target.registeredBase ?? span.address;
    words.set([totalBytes, ranges.fileStart, span.address - base, 0].map(BigInt));
    const call = { verb, target, base, words: memory.address, stream: queue.lend?.() as number };
    await Promise.allSettled([runtime.backend.workers.run(SUBMIT_TO_STREAM, call)]);
  });
  let moved = 0;
  stream.keep({
    [Symbol.dispose]() {
      moved = Number(words[3]);
      memory.dispose();
    },
  });

  return () => {
    if (moved !== totalBytes) return false;
    for (const name of ["requests", "ranges", "cuFileCalls", "cuFileStreamCalls"] as const) {
      count(counters, name, 1);
    }
    count(counters, "cuFileBytes", moved);
    count(counters, verb === "read" ? "bytesRead" : "bytesWritten", moved);
    if (verb === "write") file.noteWrittenUpTo(ranges.fileEnd);
    onProgress?.({ doneBytes: moved, totalBytes });
    return true;
  };
}
