import type { KernelHandle, Launch, Mark, Priority, Queue, RawArgument } from "../backend.js";
import { ArgumentSlots } from "../kernels/slots.js";
import { call, enter, failureOf, get } from "./checked.js";
import type { Poller } from "./poller.js";
import {
  CU_EVENT_DISABLE_TIMING,
  CU_STREAM_NON_BLOCKING,
  CUDA_ERROR_NOT_READY,
  rawDriver,
} from "./raw.js";

/** As in kernels/lanes.h. */
export const GPU_BLOCK_SIZE = 256;

/** Lower numbers go first. */
const PRIORITIES: Record<Priority, number> = {
  normal: 0,
  urgent: -1,
};

/** A CUDA stream and its events. */
export class CudaQueue implements Queue {
  readonly stream: number;
  readonly #idleEvents: number[] = [];
  readonly #marks: { event: number; onReached: (error?: unknown) => void }[] = [];
  readonly #slots = new ArgumentSlots();
  #hasUnmarkedWork = false;

  constructor(
    private readonly context: number,
    priority: Priority,
    private readonly poller: Poller,
  ) {
    enter(context);
    this.stream = get("cuStreamCreateWithPriority", CU_STREAM_NON_BLOCKING, PRIORITIES[priority]);
  }

  get isIdle(): boolean {
    return !this.#hasUnmarkedWork && this.#marks.length === 0;
  }

  copy(destination: number, source: number, byteLength: number): undefined {
    this.#begin();
    call("cuMemcpyAsync", destination, source, byteLength, this.stream);
  }

  launch(kernel: KernelHandle, { blocks }: Launch, args: readonly RawArgument[]): undefined {
    this.#begin();
    this.#slots.set(args);
    const [stream, parameters] = [this.stream, this.#slots.pointers];
    call("cuLaunchKernel", kernel, blocks, 1, 1, GPU_BLOCK_SIZE, 1, 1, 0, stream, parameters, 0);
  }

  mark(onReached: (error?: unknown) => void): Mark {
    enter(this.context);
    const event = this.#idleEvents.pop() ?? get("cuEventCreate", CU_EVENT_DISABLE_TIMING);
    call("cuEventRecord", event, this.stream);
    this.#hasUnmarkedWork = false;
    this.#marks.push({ event, onReached });
    this.poller.watch(this);
    return event;
  }

  waitFor(mark: Mark): void {
    this.#begin();
    call("cuStreamWaitEvent", this.stream, mark, 0);
  }

  lend(): number {
    this.#begin();
    return this.stream;
  }

  /** Reports the marks that were reached, and tells whether any is left. */
  poll(): boolean {
    const reached: (() => void)[] = [];
    for (const { event, onReached } of this.#marks) {
      const status = rawDriver().cuEventQuery(event);
      if (status === CUDA_ERROR_NOT_READY) break;
      this.#idleEvents.push(event);
      reached.push(() => onReached(failureOf("cuEventQuery", status)));
    }
    this.#marks.splice(0, reached.length);
    for (const report of reached) report();
    return this.#marks.length > 0;
  }

  /** Statuses go unchecked: after a fault every call fails, and the fault was already reported. */
  destroy(): void {
    for (const event of this.#idleEvents) rawDriver().cuEventDestroy_v2(event);
    rawDriver().cuStreamDestroy_v2(this.stream);
  }

  #begin(): void {
    enter(this.context);
    this.#hasUnmarkedWork = true;
  }
}
