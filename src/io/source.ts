import type { DeviceBuffer } from "../memory/buffer.js";
import { shrankError, upload } from "../memory/copy.js";

interface Source extends AsyncDisposable {
  /** For messages. */
  readonly name: string;
  readonly size: number;
  /** The first bytes, on the host; fewer if the source is shorter. */
  peek(length: number, signal: AbortSignal): Promise<Uint8Array>;
  /** Throws if two reads of the same range may have differed. */
  checkUnchanged(): Promise<void>;
}

/** Bytes that are on the device already. */
export interface ResidentSource extends Source {
  readonly resident: DeviceBuffer;
}

/** Bytes that can be brought to the device, in any order and more than once. */
export interface ReadableSource extends Source {
  readonly resident?: undefined;
  /** Fills `destination`. When it settles, nothing is writing there any more. */
  read(destination: DeviceBuffer, position: number, signal: AbortSignal): Promise<void>;
}

export type ByteSource = ResidentSource | ReadableSource;

export function hostSource(name: string, bytes: Uint8Array): ReadableSource {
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

export function deviceSource(name: string, buffer: DeviceBuffer): ResidentSource {
  const resident = buffer.slice();
  return {
    name,
    size: resident.byteLength,
    resident,
    async peek(length, signal) {
      using front = resident.slice(0, Math.min(length, resident.byteLength));
      return await front.download({ signal });
    },
    checkUnchanged: async () => {},
    [Symbol.asyncDispose]: async () => resident.dispose(),
  };
}
