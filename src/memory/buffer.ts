import { type Allocation, PooledMemory } from "./allocation.js";
import { download } from "./copy.js";
import type { CallOptions, Runtime } from "./runtime.js";

/** Bytes in a device's memory. */
export class DeviceBuffer extends PooledMemory {
  /** @internal */
  constructor(
    /** @internal */
    readonly runtime: Runtime,
    allocation: Allocation,
    offset: number,
    byteLength: number,
  ) {
    super(allocation, offset, byteLength);
  }

  /** A range of the same memory, without a copy. It keeps the memory alive until it is disposed. */
  slice(start = 0, end: number = this.byteLength): DeviceBuffer {
    this.checkRange(start, end);
    return new DeviceBuffer(this.runtime, this.allocation, this.offset + start, end - start);
  }

  /** @internal A slice that reaches past this buffer, but not past its allocation. */
  widenedTo(byteLength: number): DeviceBuffer {
    return new DeviceBuffer(this.runtime, this.allocation, this.offset, byteLength);
  }

  /** Copies the bytes to the host. */
  download(options: CallOptions = {}): Promise<Uint8Array> {
    return this.runtime.run(options.signal, (signal) => download(this, signal));
  }
}
