// Checks the public calls on a file, and puts them in order with the device's other calls.
import { checkProgress } from "../../base/progress.js";
import { printable } from "../../base/text.js";
import type { DeviceBuffer, Memory } from "../../memory/buffer.js";
import { CALL_OPTIONS, type CallOptions, type Enqueue, type Work } from "../../memory/calls.js";
import { requireDistinctWrites } from "../../memory/copy/overlap.js";
import { type Place, placeOf } from "../../memory/handle.js";
import type { Access, Mode } from "../../memory/ordering.js";
import { enqueueStreamCall } from "../cufile/stream-call.js";
import { requireWithinFile } from "./failures.js";
import type { ReadRangesOptions, TransferOptions, WriteOptions } from "./file.js";
import type { OpenedFile } from "./opened.js";
import { type FileRanges, Ranges, whole } from "./ranges.js";
import type { Verb } from "./segments.js";
import { transfer } from "./transfer.js";

export interface ReadRanges<Target = DeviceBuffer> extends Disposable {
  readonly buffer: Target;
  /** Where each range starts in the buffer. */
  readonly offsets: Float64Array;
  /** Disposes of the buffer, unless it is the caller's. */
  dispose(): void;
}

/** Without `into` and its place, it goes to a new buffer. */
export interface Read {
  readonly offset: number;
  readonly length: number;
  readonly into: Memory | undefined;
  readonly place: Place | undefined;
}

const TRANSFER_OPTIONS = [...CALL_OPTIONS, "onProgress"];
const READ_RANGES_OPTIONS = [...TRANSFER_OPTIONS, "into"];
export const READ_OPTIONS = [...READ_RANGES_OPTIONS, "offset", "length"];
const WRITE_OPTIONS = [...TRANSFER_OPTIONS, "offset"];

/** Keeps the file open for a call, and orders the call with those that touch the same bytes of it. */
export function useFile(access: Access, file: OpenedFile, mode: Mode, ranges?: Ranges): void {
  access.held.use(file.retain(mode === "write" || mode === "update"));
  if (file.mode === "r") return;
  const hasGaps = ranges?.count !== 1;
  access.addRange(file, ranges?.fileStart ?? 0, ranges?.fileEnd ?? Infinity, mode, hasGaps);
}

/** A transfer to or from the caller's memory. */
function planTransfer(
  file: OpenedFile,
  access: Access,
  verb: Verb,
  ranges: Ranges,
  place: Place,
  options: TransferOptions,
): Enqueue {
  checkProgress(options);
  file.requireUsable(verb, () => ranges.describe());
  if (ranges.bufferEnd > place.byteLength) {
    const problem = `that needs a buffer of ${ranges.bufferEnd} bytes, and this one has ${place.byteLength}`;
    throw file.refusal(verb, ranges.describe(), problem);
  }
  const { owner, offset } = place;
  const end = offset + ranges.bufferEnd;
  access.addRange(owner, offset, end, verb === "read" ? "write" : "read", !ranges.isPacked);
  // An append follows all earlier ones, and fails with them, so that the file has no part missing.
  if (file.mode === "a") useFile(access, file, "update");
  else useFile(access, file, verb, ranges);

  const request = { verb, ranges, memory: place, onProgress: options.onProgress };
  return (stream, signal) => {
    const isComplete = options.stream && enqueueStreamCall(file, request, stream);
    stream.runOnHost([], async () => {
      if (isComplete?.()) return;
      if (verb === "read") await requireWithinFile(file, ranges);
      await transfer(file, request, signal);
    });
  };
}

export async function readIntoNew(
  file: OpenedFile,
  ranges: Ranges,
  { onProgress }: TransferOptions,
  signal: AbortSignal,
): Promise<DeviceBuffer> {
  await requireWithinFile(file, ranges);
  using buffer = file.runtime.allocate(ranges.bufferEnd);
  await transfer(file, { verb: "read", ranges, memory: buffer.span, onProgress }, signal);
  return buffer.slice();
}

export function readAlone(file: OpenedFile, one: Read, options: TransferOptions): Promise<Memory> {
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

export function readRanges(
  file: OpenedFile,
  given: FileRanges,
  options: ReadRangesOptions,
): Promise<ReadRanges<Memory>> {
  const { runtime } = file;
  const into = options?.into;
  let ranges: Ranges;
  const parse = (): void => {
    ranges = Ranges.parse(given);
    if (!ranges.isPacked) refuseOverlap(file, ranges.bufferOffsets, ranges);
  };
  const resultOf = (buffer: Memory, dispose: () => void): ReadRanges<Memory> => ({
    buffer,
    offsets: ranges.bufferOffsets,
    dispose,
    [Symbol.dispose]: dispose,
  });

  if (into !== undefined) {
    const plan = (access: Access): Enqueue => {
      parse();
      return planTransfer(file, access, "read", ranges, placeOf(runtime, into), options);
    };
    return runtime.calls.start(options, plan, READ_RANGES_OPTIONS, () => resultOf(into, () => {}));
  }
  const plan = (access: Access): Work<ReadRanges<Memory>> => {
    parse();
    checkProgress(options);
    file.requireUsable("read", () => ranges.describe());
    useFile(access, file, "read", ranges);
    return async (signal) => {
      const buffer = await readIntoNew(file, ranges, options, signal);
      return resultOf(buffer, () => buffer.dispose());
    };
  };
  return runtime.calls.run(options, plan, READ_RANGES_OPTIONS);
}

export function write(file: OpenedFile, from: Memory, options: WriteOptions): Promise<void> {
  let stepBack: (() => void) | undefined;
  const plan = (access: Access): Enqueue => {
    const follows = options.offset === undefined;
    if (!follows) refuseAppending(file);
    const offset = follows ? file.cursor.offset : whole("offset", options.offset);
    const place = placeOf(file.runtime, from);
    const ranges = Ranges.single(offset, place.byteLength);
    const enqueue = planTransfer(file, access, "write", ranges, place, options);
    // It fails with the write that it follows, or else the file would have a hole.
    if (follows) access.addRange(file, offset - 1, offset, "wait", false);
    stepBack = file.cursor.pass(offset, ranges.fileEnd, follows);
    return enqueue;
  };
  return file.runtime.calls.start(
    options,
    plan,
    WRITE_OPTIONS,
    () => {},
    () => stepBack?.(),
  );
}

export function writeRanges(
  file: OpenedFile,
  from: Memory,
  given: FileRanges,
  options: TransferOptions,
): Promise<void> {
  const plan = (access: Access): Enqueue => {
    refuseAppending(file);
    const ranges = Ranges.parse(given);
    refuseOverlap(file, ranges.offsets, ranges);
    return planTransfer(file, access, "write", ranges, placeOf(file.runtime, from), options);
  };
  return file.runtime.calls.submit(options, plan, TRANSFER_OPTIONS);
}

function refuseAppending(file: OpenedFile): void {
  if (file.mode !== "a") return;
  throw file.refusal("write", "at an offset", 'mode "a" writes only at the end; use "r+"');
}

function refuseOverlap(file: OpenedFile, starts: Float64Array, { lengths }: Ranges): void {
  requireDistinctWrites(starts, lengths, `${printable(file.path)}: ranges`);
}

export function sync(file: OpenedFile, options: CallOptions): Promise<void> {
  return file.runtime.calls.run(options, (access) => {
    file.requireUsable("sync", () => "it");
    useFile(access, file, "wait");
    return () => file.channels.buffered.sync();
  });
}
