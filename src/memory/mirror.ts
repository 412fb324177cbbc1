import type { Stream } from "../device/stream.js";
import type { DeviceBuffer, PinnedBuffer } from "./buffer.js";
import { CALL_OPTIONS, type CallOptions, type Enqueue } from "./calls.js";
import { copy, planCopy } from "./copy/copy.js";
import { enqueueDirect } from "./copy/direct.js";
import type { Access } from "./ordering.js";
import type { ArrayType } from "./pool/views.js";

/** A small array that exists on the host and on the device, and is copied between them on request. */
export class MirroredArray<T extends ArrayBufferView> implements Disposable {
  readonly onDevice: DeviceBuffer;
  readonly #pinned: PinnedBuffer;

  /** @internal The host's array starts as zeros. */
  constructor(
    pinned: PinnedBuffer,
    private readonly Type: ArrayType<T>,
  ) {
    using given = pinned;
    this.onDevice = pinned.runtime.allocate(pinned.byteLength);
    this.#pinned = given.slice();
    this.#pinned.bytes.fill(0);
  }

  get host(): T {
    return this.#pinned.as(this.Type);
  }

  /** The host's array must not change until this settles. */
  upload(options: CallOptions = {}): Promise<void> {
    return copy(this.onDevice.runtime, this.onDevice, this.#pinned, options);
  }

  /** Resolves to the host's array. */
  download(options: CallOptions = {}): Promise<T> {
    const { runtime } = this.onDevice;
    let host: T;
    const plan = (access: Access): Enqueue => {
      host = this.host;
      return planCopy(runtime, access, this.#pinned.span, this.onDevice.span);
    };
    return runtime.calls.start(options, plan, CALL_OPTIONS, () => host);
  }

  /** @internal The host's array must then stay as it is until the stream has passed this point. */
  send(stream: Stream): void {
    enqueueDirect(this.onDevice.runtime, stream, this.onDevice.span, this.#pinned.span);
  }

  /** @internal The host's array has the device's first bytes by the stream's next event. */
  bringBack(stream: Stream, byteLength = this.onDevice.byteLength): void {
    const { runtime, span } = this.onDevice;
    enqueueDirect(runtime, stream, this.#pinned.span, span.part(0, byteLength));
  }

  dispose(): void {
    this.#pinned.dispose();
    this.onDevice.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
