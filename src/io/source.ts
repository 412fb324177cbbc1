import type { DeviceBuffer } from "../memory/buffer.js";
import { HostBytes } from "../memory/host-bytes.js";
import type { Runtime } from "../memory/runtime.js";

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

export function hostSource(runtime: Runtime, name: string, bytes: Uint8Array): ReadableSource {
  const host = new HostBytes(runtime, bytes);
  return {
    name,
    size: host.size,
    peek: async (length) => host.from(0).subarray(0, length),
    read: (destination, position, signal) => host.upload(destination, position, signal),
    checkUnchanged: async () => {},
    [Symbol.asyncDispose]: () => host[Symbol.asyncDispose](),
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
