import { setImmediate, setTimeout } from "node:timers/promises";
import type { KernelHandle, Launch, Priority, Queue } from "../backend.js";
import { ArgumentSlots } from "../host-memory.js";
import { call, check, enter, get } from "./checked.js";
import {
  CU_EVENT_DISABLE_TIMING,
  CU_STREAM_NON_BLOCKING,
  CUDA_ERROR_NOT_READY,
  rawDriver,
} from "./raw.js";

/** As in kernels/lanes.h. */
export const GPU_BLOCK_SIZE = 256;
/** Polling between event-loop turns answers soonest. After this long, it sleeps between polls. */
const EAGER_POLL_MS = 5;

/** Lower numbers go first. */
const PRIORITIES: Record<Priority, number> = {
  normal: 0,
  urgent: -1,
};

/** A CUDA stream and its events. */
export class CudaQueue implements Queue {
  readonly stream: number;
  readonly #idleEvents: number[] = [];
  readonly #slots = new ArgumentSlots();
  #mayBeBusy = false;

  constructor(
    private readonly context: number,
    priority: Priority,
    private readonly onRelease: (queue: CudaQueue) => void,
  ) {
    enter(context);
    this.stream = get("cuStreamCreateWithPriority", CU_STREAM_NON_BLOCKING, PRIORITIES[priority]);
  }

  copy(destination: number, source: number, byteLength: number): undefined {
    this.#begin();
    call("cuMemcpyAsync", destination, source, byteLength, this.stream);
  }

  launch(kernel: KernelHandle, { blocks }: Launch, args: readonly number[]): undefined {
    this.#begin();
    this.#slots.set(args);
    const [stream, parameters] = [this.stream, this.#slots.pointers];
    call("cuLaunchKernel", kernel, blocks, 1, 1, GPU_BLOCK_SIZE, 1, 1, 0, stream, parameters, 0);
  }

  async reached(): Promise<void> {
    if (!this.#mayBeBusy) return;
    enter(this.context);
    const event = this.#idleEvents.pop() ?? get("cuEventCreate", CU_EVENT_DISABLE_TIMING);
    call("cuEventRecord", event, this.stream);
    const eagerUntil = performance.now() + EAGER_POLL_MS;
    let status: number;
    do {
      await (performance.now() < eagerUntil ? setImmediate() : setTimeout(1));
      status = rawDriver().cuEventQuery(event);
    } while (status === CUDA_ERROR_NOT_READY);
    this.#idleEvents.push(event);
    check("cuEventQuery", status);
  }

  release(): void {
    this.#mayBeBusy = false;
    this.onRelease(this);
  }

  /** Statuses go unchecked: after a fault every call fails, and the fault was already reported. */
  destroy(): void {
    for (const event of this.#idleEvents) rawDriver().cuEventDestroy_v2(event);
    rawDriver().cuStreamDestroy_v2(this.stream);
  }

  #begin(): void {
    enter(this.context);
    this.#mayBeBusy = true;
  }
}
