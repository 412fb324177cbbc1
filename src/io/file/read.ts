// `read`, which goes alone or joins the small reads that were made just before it.
import { MiB } from "../../base/bytes.js";
import { requireKnownOptions, UsageError } from "../../base/errors.js";
import { checkProgress } from "../../base/progress.js";
import type { Memory } from "../../memory/buffer.js";
import type { Work } from "../../memory/calls.js";
import { placeOf } from "../../memory/handle.js";
import type { Access } from "../../memory/ordering.js";
import type { ReadOptions } from "./file.js";
import type { OpenedFile } from "./opened.js";
import { Ranges, whole } from "./ranges.js";
import { READ_OPTIONS, type Read, readAlone, readIntoNew, useFile } from "./requests.js";
import { WaitingReads } from "./waiting-reads.js";

const BATCH_THRESHOLD = MiB;

export function read(file: OpenedFile, options: ReadOptions): Promise<Memory> {
  try {
    file.runtime.calls.requireOpen();
    requireKnownOptions(options, READ_OPTIONS);
    checkProgress(options);
    const { into, signal, stream, onProgress } = options;
    const place = into === undefined ? undefined : placeOf(file.runtime, into);
    const offset = options.offset === undefined ? 0 : whole("offset", options.offset);
    const length =
      options.length === undefined ? place?.byteLength : whole("length", options.length);
    const describe = (): string =>
      length === undefined ? `from offset ${offset}` : Ranges.single(offset, length).describe();
    file.requireUsable("read", describe);
    const call = { signal, stream, onProgress };
    if (length === undefined) return readRest(file, offset, call);
    const one = { offset, length, into, place };
    return joinsOthers(file, one) && !onProgress
      ? WaitingReads.join(file, one, call)
      : readAlone(file, one, call);
  } catch (error) {
    return Promise.reject(error);
  }
}

/** A read that may well fail goes alone, and so does one that a write could make fail. */
function joinsOthers(file: OpenedFile, { offset, length, place }: Read): boolean {
  const isSmall = length <= (file.settings.batchThreshold ?? BATCH_THRESHOLD);
  const fits = offset + length <= file.size && length <= (place?.byteLength ?? length);
  return isSmall && fits && !file.isBeingWritten && !file.suitsCuFile("read", length);
}

function readRest(file: OpenedFile, offset: number, options: ReadOptions): Promise<Memory> {
  if (!file.hasSize) throw new UsageError("a device has no size, so reading it needs a length");
  const plan = (access: Access): Work<Memory> => {
    useFile(access, file, "read");
    return async (signal) => {
      const length = Math.max(0, (await file.refreshSize()) - offset);
      return await readIntoNew(file, Ranges.single(offset, length), options, signal);
    };
  };
  return file.runtime.calls.run(options, plan, READ_OPTIONS);
}
