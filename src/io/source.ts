import type { DeviceBuffer } from "../memory/buffer.js";
import { shrankError, upload } from "../memory/copy.js";

/** Bytes that a reader can bring to its device, in any order and more than once. */
export interface ByteSource extends AsyncDisposable {
  /** For messages. */
  readonly name: string;
  readonly size: number;
  /** All of the bytes, if they are on the device already. */
  readonly resident?: DeviceBuffer;
  /** The first bytes, on the host; fewer if the source is shorter. */
  peek(length: number, signal: AbortSignal): Promise<Uint8Array>;
  /** Fills `destination`. When it settles, nothing is writing there any more. */
  read(destination: DeviceBuffer, position: number, signal: AbortSignal): Promise<void>;
  /** Throws if two reads of the same range may have differed. */
  checkUnchanged(): Promise<void>;
}

export function hostSource(name: string, bytes: Uint8Array): ByteSource {
  const size = bytes.length;
  const range = (position: number, length: number): Uint8Array => {
    if (bytes.length !== size) throw shrankError();
    return bytes.subarray(position, position + length);
  };
  return {
    name,
    size,
    peek: async (length) => range(0, length),
    read: async (destination, position, signal) =>
      upload(destination, range(position, destination.byteLength), signal),
    checkUnchanged: async () => {},
    [Symbol.asyncDispose]: async () => {},
  };
}

export function deviceSource(name: string, buffer: DeviceBuffer): ByteSource {
  const resident = buffer.slice();
  return {
    name,
    size: resident.byteLength,
    resident,
    async peek(length, signal) {
      using front = resident.slice(0, Math.min(length, resident.byteLength));
      return await front.download({ signal });
    },
    async read(destination, position) {
      using range = resident.slice(position, position + destination.byteLength);
      await using stream = resident.runtime.stream();
      stream.copy(destination, range);
      await stream.synchronize();
    },
    checkUnchanged: async () => {},
    [Symbol.asyncDispose]: async () => resident.dispose(),
  };
}
