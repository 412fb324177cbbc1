// Memory for another process. A handle names a whole allocation, and a pool's slab holds many
// buffers, so what is shared is first copied into an allocation of its own.
import type { MemoryHandle } from "../device/backend.js";
import type { Stream } from "../device/stream.js";
import type { DeviceBuffer } from "./buffer.js";
import { CALL_OPTIONS, type CallOptions } from "./calls.js";
import { enqueueDirect } from "./copy/direct.js";
import { enqueueFill, ZEROS } from "./copy/fill.js";
import type { Access } from "./ordering.js";
import type { Runtime } from "./runtime.js";

const SHARE_VERSION = 1;

/** A range of the shared memory. */
export interface SharedRange {
  readonly offset: number;
  readonly byteLength: number;
}

export interface SharedBuffer {
  readonly buffer: SharedRange;
}

/** Plain data, for the other process. */
export type ShareDescription<Contents> = Contents & {
  readonly version: typeof SHARE_VERSION;
  readonly memory: MemoryHandle;
};

/** Keeps shared memory alive until it is disposed of, even if nothing refers to it. */
export class Share<Contents = unknown> implements Disposable {
  readonly description: ShareDescription<Contents>;
  readonly #memory: DeviceBuffer;
  readonly #root: AsyncDisposable = { [Symbol.asyncDispose]: async () => this.dispose() };

  /** @internal */
  constructor(memory: DeviceBuffer, contents: Contents) {
    const { runtime, address, byteLength } = memory;
    const handle = runtime.backend.sharedMemory.describe(address, byteLength);
    this.description = { version: SHARE_VERSION, memory: handle, ...contents };
    this.#memory = memory.slice();
    runtime.dependents.add(this.#root);
  }

  toJSON(): ShareDescription<Contents> {
    return this.description;
  }

  /** The other process must have finished with the memory. */
  dispose(): void {
    this.#memory.runtime.dependents.delete(this.#root);
    this.#memory.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

export class BufferShare extends Share<SharedBuffer> {
  /** The shared bytes, where each process sees what the other writes. It belongs to the share. */
  readonly buffer: DeviceBuffer;

  /** @internal */
  constructor(memory: DeviceBuffer, byteLength: number) {
    super(memory, { buffer: { offset: 0, byteLength } });
    this.buffer = memory.slice(0, byteLength);
  }

  override dispose(): void {
    this.buffer.dispose();
    super.dispose();
  }
}

export interface SharePlan<Made extends Share> {
  readonly byteLength: number;
  /** It must write all of the memory, which may hold what was freed before. */
  fill(stream: Stream, memory: DeviceBuffer): void;
  make(memory: DeviceBuffer): Made;
}

export function share<Made extends Share>(
  runtime: Runtime,
  options: CallOptions,
  plan: (access: Access) => SharePlan<Made>,
): Promise<Made> {
  let made: Made | undefined;
  const planCall = (access: Access): ((stream: Stream) => void) => {
    const { byteLength, fill, make } = plan(access);
    const memory = access.held.use(runtime.allocateShared(byteLength));
    made = make(memory);
    return (stream) => fill(stream, memory);
  };
  return runtime.calls.start(
    options,
    planCall,
    CALL_OPTIONS,
    () => made as Made,
    () => made?.dispose(),
  );
}

export function shareBuffer(buffer: DeviceBuffer, options: CallOptions): Promise<BufferShare> {
  const { runtime, byteLength } = buffer;
  return share(runtime, options, (access) => {
    const { span } = buffer;
    access.add(span, "read");
    return {
      byteLength,
      fill(stream, { span: to }) {
        enqueueDirect(runtime, stream, to, span);
        enqueueFill(runtime, stream, to.part(byteLength, to.byteLength - byteLength), ZEROS);
      },
      make: (memory) => new BufferShare(memory, byteLength),
    };
  });
}
