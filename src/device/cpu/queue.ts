import { clamp, KiB, MiB, rangesOf } from "../../base/bytes.js";
import { allFinished } from "../../base/lifetime.js";
import type { KernelHandle, Launch, Mark, Queue, RawArgument } from "../backend.js";
import type { Workers, WorkerTask } from "../workers.js";
import { COPY_BYTES, RUN_BLOCKS } from "./tasks.js";

/** Work below these sizes costs less on the calling thread than a message to a worker does. */
const KERNEL_BYTES_PER_THREAD = 256 * KiB;
const COPY_BYTES_PER_THREAD = 4 * MiB;

/** All of its work is host work, which each stream orders, so one serves them all. */
export class HostQueue implements Queue {
  readonly #reached: (() => void)[] = [];

  constructor(private readonly workers: Workers) {}

  copy(destination: number, source: number, byteLength: number): Promise<void> | undefined {
    if (byteLength <= COPY_BYTES_PER_THREAD) {
      return void COPY_BYTES.run({ destination, source, byteLength });
    }
    const copies = Array.from(rangesOf(byteLength, COPY_BYTES_PER_THREAD), (range) => ({
      destination: destination + range.offset,
      source: source + range.offset,
      byteLength: range.length,
    }));
    return this.#spread(COPY_BYTES, copies);
  }

  launch(
    kernel: KernelHandle,
    { blocks, bytes }: Launch,
    args: readonly RawArgument[],
  ): Promise<void> | undefined {
    if (bytes !== undefined && bytes <= KERNEL_BYTES_PER_THREAD) {
      return void RUN_BLOCKS.run({ kernel, args, first: 0, past: blocks, blocks });
    }
    const worth = bytes === undefined ? this.workers.count : bytes / KERNEL_BYTES_PER_THREAD;
    const threads = clamp(Math.ceil(worth), 1, blocks);
    const parts = Array.from(rangesOf(blocks, Math.ceil(blocks / threads)), (range) => ({
      kernel,
      args,
      first: range.offset,
      past: range.offset + range.length,
      blocks,
    }));
    return this.#spread(RUN_BLOCKS, parts);
  }

  /** Reports in a later turn, so that a long run of small kernels cannot starve the event loop. */
  mark(onReached: () => void): Mark {
    if (this.#reached.push(onReached) === 1) setImmediate(() => this.poll());
    return 0;
  }

  /** The work before a mark is over by the time that the mark is made. */
  waitFor(): void {}

  poll(): void {
    for (const report of this.#reached.splice(0)) report();
  }

  async #spread<Input>(task: WorkerTask<Input, void>, inputs: Input[]): Promise<void> {
    await allFinished(inputs.map((input) => this.workers.run(task, input)));
  }
}
