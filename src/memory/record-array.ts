import type { KernelRecord } from "../device/kernels/record.js";
import type { Stream } from "../device/stream.js";
import type { PinnedBuffer } from "./allocation.js";
import type { DeviceBuffer } from "./buffer.js";
import type { Runtime } from "./runtime.js";

/** A few kernel records, mirrored on the host and the device. The host's start as zeros. */
export class RecordArray<Field extends string> implements Disposable {
  readonly onDevice: DeviceBuffer;
  readonly #onHost: PinnedBuffer;
  readonly #words: Uint32Array;

  constructor(
    runtime: Runtime,
    private readonly record: KernelRecord<Field>,
    readonly length: number,
  ) {
    using onDevice = runtime.allocate(length * record.byteLength);
    this.#onHost = runtime.allocatePinned(onDevice.byteLength);
    this.onDevice = onDevice.slice();
    this.#words = this.#onHost.words.fill(0);
  }

  /** The word of a field, given as `record.at.field`, of one record. */
  get(index: number, at: number): number {
    return this.#words[index * this.record.words + at] as number;
  }

  set(index: number, at: number, value: number): void {
    this.#words[index * this.record.words + at] = value;
  }

  read(index: number): Record<Field, number> {
    return this.record.read(this.#words.subarray(index * this.record.words));
  }

  /** The host's records must then stay as they are until the stream has passed this point. */
  send(stream: Stream): void {
    stream.copy(this.onDevice, this.#onHost);
  }

  /** Waits for the stream's work, and brings its results to the host. */
  fetch(stream: Stream): Promise<void> {
    stream.copy(this.#onHost, this.onDevice);
    return stream.synchronize();
  }

  [Symbol.dispose](): void {
    this.#onHost.dispose();
    this.onDevice.dispose();
  }
}
