import { DeviceBuffer } from "../memory/buffer.js";
import { enqueueDirect } from "../memory/copy/direct.js";
import { download } from "../memory/copy/download.js";
import { HostArray } from "../memory/copy/host-array.js";
import type { HostRange, Place } from "../memory/handle.js";
import type { Runtime } from "../memory/runtime.js";

interface Source extends AsyncDisposable {
  /** For messages. */
  readonly name: string;
  /** Of a sequential source, it is Infinity until a read has met the end. */
  readonly size: number;
  /** Of a file, its modification time in nanoseconds. */
  readonly modified?: string;
  /** Some bytes, on the host; fewer if the source ends sooner. */
  peek(position: number, length: number, signal: AbortSignal): Promise<Uint8Array>;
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
  /** Fills `destination`, as far as the source goes. When it settles, nothing is writing there any more. */
  read(destination: DeviceBuffer, position: number, signal: AbortSignal): Promise<void>;
}

export type ByteSource = ResidentSource | ReadableSource;

export function hostSource(runtime: Runtime, name: string, range: HostRange): ReadableSource {
  const array = new HostArray(runtime, range, "upload");
  return {
    name,
    size: range.byteLength,
    peek: async (position, length) => range.bytes.subarray(position, position + length),
    read: (destination, position, signal) => array.copy(destination.span, position, signal),
    checkUnchanged: async () => {},
    [Symbol.asyncDispose]: async () => array[Symbol.dispose](),
  };
}

/** The caller keeps the memory allocated. */
export function memorySource(runtime: Runtime, name: string, place: Place): ByteSource {
  if (place.isOrdinary) return hostSource(runtime, name, place);
  const size = place.byteLength;
  const buffer = place.isPinned ? undefined : new DeviceBuffer(runtime, place);
  const source: Source = {
    name,
    size,
    peek: (position, length, signal) =>
      download(runtime, place.part(position, Math.min(length, size - position)), signal),
    checkUnchanged: async () => {},
    [Symbol.asyncDispose]: async () => buffer?.dispose(),
  };
  if (buffer) return { ...source, resident: buffer };
  return {
    ...source,
    read({ span }, position) {
      const stream = runtime.stream();
      enqueueDirect(runtime, stream, span, place.part(position, span.byteLength));
      return stream.synchronize();
    },
  };
}
