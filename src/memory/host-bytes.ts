import { MiB } from "../base/bytes.js";
import { UsageError } from "../base/errors.js";
import { addressOf } from "../device/host-memory.js";
import { libc } from "../device/libc.js";
import { canReadOwnMemory } from "../device/own-memory.js";
import type { DeviceBuffer } from "./buffer.js";
import { forEachPiece } from "./copy.js";
import { ParallelFill } from "./parallel-fill.js";
import type { Runtime } from "./runtime.js";

/** Below this, one thread is done before the workers would have started. */
const PARALLEL_BYTES = 8 * MiB;

/** A caller's Uint8Array, from which ranges are uploaded. */
export class HostBytes implements AsyncDisposable {
  readonly size: number;
  readonly #parallel: ParallelFill | undefined;

  constructor(
    runtime: Runtime,
    private readonly bytes: Uint8Array,
  ) {
    this.size = bytes.length;
    if (this.size >= PARALLEL_BYTES && canReadOwnMemory()) {
      this.#parallel = new ParallelFill(runtime, { address: addressOf(bytes) }, goneError);
    }
  }

  from(position: number): Uint8Array {
    this.#checkIntact();
    return this.bytes.subarray(position);
  }

  async upload(to: DeviceBuffer, position: number, signal: AbortSignal): Promise<void> {
    if (this.#parallel) {
      this.#checkIntact();
      await this.#parallel.fill(to, position, signal);
      // If the array went away meanwhile, what the workers found at its address means nothing.
      this.#checkIntact();
      return;
    }
    await forEachPiece(to, signal, async ({ offset, onDevice, staged, stream }) => {
      libc().copyFrom(staged.address, this.from(position + offset), staged.byteLength);
      stream.copy(onDevice, staged);
      await stream.synchronize();
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#parallel?.[Symbol.asyncDispose]();
  }

  #checkIntact(): void {
    if (this.bytes.length !== this.size) throw goneError();
  }
}

function goneError(): UsageError {
  return new UsageError("the Uint8Array was resized or transferred while it was being read");
}
