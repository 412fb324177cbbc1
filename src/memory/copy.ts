// Copies between ordinary memory and a device. They go through two pinned buffers in turn, so that
// the device's copy of one piece overlaps the host's copy of its neighbour.
import { constants } from "node:buffer";
import { formatBytes, KiB, MiB, rangesOf } from "../base/bytes.js";
import { OutOfMemoryError, UsageError } from "../base/errors.js";
import { TaskWindow } from "../base/lifetime.js";
import { addressOf, preferHugePages } from "../device/host-memory.js";
import { libc } from "../device/libc.js";
import type { StreamEvent } from "../device/stream.js";
import type { DeviceBuffer } from "./buffer.js";

const PIECE_BYTES = 2 * MiB;

export async function upload(
  destination: DeviceBuffer,
  bytes: Uint8Array,
  signal: AbortSignal,
): Promise<void> {
  const { runtime, byteLength } = destination;
  using target = destination.slice();
  await using stream = runtime.stream();
  let previous: StreamEvent | undefined;
  for (const { offset, length } of rangesOf(byteLength, PIECE_BYTES)) {
    signal.throwIfAborted();
    if (bytes.length !== byteLength) throw shrankError();
    using staged = runtime.allocatePinned(length);
    using piece = target.slice(offset, offset + length);
    libc().copyFrom(staged.address, bytes.subarray(offset), length);
    stream.copy(piece, staged);
    await previous?.done;
    previous = stream.record();
  }
  await stream.synchronize();
}

export function shrankError(): UsageError {
  return new UsageError("the Uint8Array was resized or transferred while it was being read");
}

export async function download(source: DeviceBuffer, signal: AbortSignal): Promise<Uint8Array> {
  const { runtime, byteLength } = source;
  using origin = source.slice();
  const bytes = allocateOnHost(byteLength);
  if (byteLength > PIECE_BYTES) preferHugePages(addressOf(bytes), byteLength);
  await using stream = runtime.stream();
  const fetch = async (offset: number, length: number): Promise<void> => {
    using staged = runtime.allocatePinned(length);
    using piece = origin.slice(offset, offset + length);
    stream.copy(staged, piece);
    await stream.synchronize();
    libc().copyInto(bytes.subarray(offset), staged.address, length);
  };
  await using pieces = new TaskWindow(2);
  for (const { offset, length } of rangesOf(byteLength, PIECE_BYTES)) {
    signal.throwIfAborted();
    await pieces.add(fetch(offset, length));
  }
  await pieces.finish();
  return bytes;
}

/** Buffers this close together in one allocation are downloaded as one. */
const LARGEST_GAP_BYTES = 4 * KiB;

/** Downloads many buffers in few copies. The results may share their ArrayBuffers. */
export async function downloadAll(
  buffers: readonly DeviceBuffer[],
  signal: AbortSignal,
): Promise<Map<DeviceBuffer, Uint8Array>> {
  const runs: { members: DeviceBuffer[]; first: DeviceBuffer; end: number }[] = [];
  for (const buffer of buffers.toSorted((a, b) => a.address - b.address)) {
    const end = buffer.offset + buffer.byteLength;
    const run = runs.at(-1);
    if (
      run?.first.allocation === buffer.allocation &&
      buffer.offset <= run.end + LARGEST_GAP_BYTES
    ) {
      run.members.push(buffer);
      run.end = Math.max(run.end, end);
    } else {
      runs.push({ members: [buffer], first: buffer, end });
    }
  }

  const onHost = new Map<DeviceBuffer, Uint8Array>();
  for (const { members, first, end } of runs) {
    using run = first.widenedTo(end - first.offset);
    const bytes = await download(run, signal);
    for (const member of members) {
      const start = member.offset - first.offset;
      onHost.set(member, bytes.subarray(start, start + member.byteLength));
    }
  }
  return onHost;
}

function allocateOnHost(byteLength: number): Uint8Array {
  if (byteLength > constants.MAX_LENGTH) {
    throw new UsageError(`${formatBytes(byteLength)} do not fit one Uint8Array: download slices`);
  }
  try {
    return new Uint8Array(byteLength);
  } catch (cause) {
    throw new OutOfMemoryError(`out of host memory: ${formatBytes(byteLength)} is needed`, {
      cause,
    });
  }
}
