import type { KernelRecord, RecordValues } from "../device/kernels/record.js";
import type { Stream } from "../device/stream.js";
import type { DeviceBuffer } from "./buffer.js";
import { MirroredArray } from "./mirror.js";
import type { Runtime } from "./runtime.js";

/** Kernel records, mirrored on the host and the device. The host's start as zeros. */
export class RecordArray<
  Field extends string,
  Wide extends string = never,
  List extends string = never,
> implements Disposable
{
  readonly onDevice: DeviceBuffer;
  readonly #mirror: MirroredArray<Uint32Array>;
  readonly #words: Uint32Array;

  /** The fields that a record leaves out are 0. */
  static of<Field extends string, Wide extends string>(
    runtime: Runtime,
    record: KernelRecord<Field, Wide>,
    values: readonly RecordValues<NoInfer<Field>, NoInfer<Wide>>[],
  ): RecordArray<Field, Wide> {
    const array = new RecordArray(runtime, record, values.length);
    record.writeAll(array.#words, 0, values);
    return array;
  }

  constructor(
    runtime: Runtime,
    private readonly record: KernelRecord<Field, Wide, List>,
    readonly length: number,
  ) {
    this.#mirror = new MirroredArray(
      runtime.allocateForJobs(4 * length * record.words),
      Uint32Array,
    );
    this.onDevice = this.#mirror.onDevice;
    this.#words = this.#mirror.host;
  }

  /** The word of a field, given as `record.at.field`, of one record. */
  get(index: number, at: number): number {
    return this.#words[index * this.record.words + at] as number;
  }

  set(index: number, at: number, value: number): void {
    this.#words[index * this.record.words + at] = value;
  }

  /** The bytes from a field on, which last until the array is disposed of. */
  bytes(index: number, at: number, byteLength: number): Uint8Array {
    const { buffer, byteOffset } = this.#words;
    return new Uint8Array(buffer, byteOffset + 4 * (index * this.record.words + at), byteLength);
  }

  /** The host's records, in ordinary memory. */
  copy(): Uint32Array {
    return this.#words.slice();
  }

  read(index: number): Record<Field, number> {
    return this.record.read(this.#words.subarray(index * this.record.words));
  }

  /** The host's records must then stay as they are until the stream has passed this point. */
  send(stream: Stream): void {
    this.#mirror.send(stream);
  }

  /** Brings the results of the stream's work to the host, by the stream's next event. */
  bringBack(stream: Stream): void {
    this.#mirror.bringBack(stream);
  }

  fetch(stream: Stream): Promise<void> {
    this.bringBack(stream);
    return stream.synchronize();
  }

  [Symbol.dispose](): void {
    this.#mirror.dispose();
  }
}
