// Copies between ordinary memory and a device, in pieces through pinned memory.
import { constants } from "node:buffer";
import { type ByteRange, formatBytes, KiB, MiB, rangesOf } from "../base/bytes.js";
import { OutOfMemoryError, UsageError } from "../base/errors.js";
import { TaskWindow } from "../base/lifetime.js";
import { addressOf, preferHugePages } from "../device/host-memory.js";
import { libc } from "../device/libc.js";
import type { Stream } from "../device/stream.js";
import type { PinnedBuffer } from "./allocation.js";
import type { DeviceBuffer } from "./buffer.js";

const PIECE_BYTES = 2 * MiB;

export interface StagedPiece {
  readonly offset: number;
  readonly onDevice: DeviceBuffer;
  readonly staged: PinnedBuffer;
  readonly stream: Stream;
}

/** Two pieces are under way at a time, so the device's copy of one overlaps the host's of the other. */
export async function forEachPiece(
  buffer: DeviceBuffer,
  signal: AbortSignal,
  copy: (piece: StagedPiece) => Promise<void>,
): Promise<void> {
  const { runtime } = buffer;
  using whole = buffer.slice();
  await using pieces = new TaskWindow(2);
  const stage = async ({ offset, length }: ByteRange): Promise<void> => {
    signal.throwIfAborted();
    using staged = runtime.allocatePinned(length);
    using onDevice = whole.slice(offset, offset + length);
    await using stream = runtime.stream();
    await copy({ offset, onDevice, staged, stream });
  };
  for (const range of rangesOf(whole.byteLength, PIECE_BYTES)) {
    await pieces.add(runtime.stagingTurns(stage, range));
  }
  await pieces.finish();
}

export async function download(from: DeviceBuffer, signal: AbortSignal): Promise<Uint8Array> {
  const bytes = allocateOnHost(from.byteLength);
  if (bytes.length > PIECE_BYTES) preferHugePages(addressOf(bytes), bytes.length);
  await forEachPiece(from, signal, async ({ offset, onDevice, staged, stream }) => {
    stream.copy(staged, onDevice);
    await stream.synchronize();
    libc().copyInto(bytes.subarray(offset), staged.address, staged.byteLength);
  });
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
