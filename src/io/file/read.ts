// `read`, which goes alone or joins the small reads that were made just before it.
import { MiB } from "../../base/bytes.js";
import { requireKnownOptions, UsageError } from "../../base/errors.js";
import { checkProgress } from "../../base/progress.js";
import type { Memory } from "../../memory/buffer.js";
import type { Enqueue, Work } from "../../memory/calls.js";
import { placeOf } from "../../memory/handle.js";
import type { Access } from "../../memory/ordering.js";
import type { ReadOptions } from "./file.js";
import type { OpenedFile } from "./opened.js";
import { Ranges, whole } from "./ranges.js";
import { type Read, ReadBatch } from "./read-batch.js";
import { planTransfer, READ_RANGES_OPTIONS, readIntoNew, useFile } from "./requests.js";

const READ_OPTIONS = [...READ_RANGES_OPTIONS, "offset", "length"];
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
    if (place && length > place.byteLength) {
      throw new UsageError(`cannot read ${describe()} into a buffer of ${place.byteLength}`);
    }
    const one = { offset, length, into, place };
    const isSmall = length <= (file.settings.batchThreshold ?? BATCH_THRESHOLD);
    // One that may pass the file's end would make the others look for the fault.
    if (!isSmall || offset + length > file.size || onProgress || file.suitsCuFile("read", length)) {
      return readAlone(file, one, call);
    }
    return ReadBatch.joinable(file, call, readAlone).add(one);
  } catch (error) {
    return Promise.reject(error);
  }
}

function readAlone(file: OpenedFile, one: Read, options: ReadOptions): Promise<Memory> {
  const { calls } = file.runtime;
  const { into, place } = one;
  const ranges = Ranges.single(one.offset, one.length);
  if (into && place) {
    const plan = (access: Access): Enqueue =>
      planTransfer(file, access, "read", ranges, place, options);
    return calls.start(options, plan, READ_OPTIONS, () => into);
  }
  const plan = (access: Access): Work<Memory> => {
    useFile(access, file, "read", ranges);
    return (signal) => readIntoNew(file, ranges, options, signal);
  };
  return calls.run(options, plan, READ_OPTIONS);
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
