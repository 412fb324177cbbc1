import { deferFailure, Scope } from "../base/lifetime.js";
import type { KernelHandle, Launch, Queue } from "./backend.js";

/** Memory that work on a stream can use. */
export interface Region {
  readonly address: number;
  readonly byteLength: number;
  /** Keeps the memory from being reused until the result is disposed. */
  retain(): Disposable;
}

/** A point in a stream. `done` settles when all work before it has, and fails if any did. */
export interface StreamEvent {
  readonly done: Promise<void>;
}

/**
 * An ordered queue of device work and host work. Later submissions are held back while host work is
 * pending, and memory is retained until the work on it is complete. After a failure the remaining
 * work is skipped, and every later event fails.
 */
export class Stream implements AsyncDisposable {
  readonly #queue: Queue;
  readonly #inUse = new Scope();
  #hostWork: Promise<void> | undefined;
  #failure: { readonly error: unknown } | undefined;
  #lastEvent: StreamEvent = { done: Promise.resolve() };
  #hasUnrecordedWork = false;

  constructor(queue: Queue) {
    this.#queue = queue;
  }

  /** Copies all of `source` to the front of `destination`. Either may be device or pinned memory. */
  copy(destination: Region, source: Region): void {
    const [to, from, byteLength] = [destination.address, source.address, source.byteLength];
    if (byteLength > destination.byteLength) throw new RangeError("the copy's source is too long");
    if (byteLength === 0) return;
    this.#submit([destination, source], () => this.#queue.copy(to, from, byteLength));
  }

  launch(kernel: KernelHandle, launch: Launch, args: readonly (number | Region)[]): void {
    const values = args.map((arg) => (typeof arg === "number" ? arg : arg.address));
    const regions = args.filter((arg): arg is Region => typeof arg !== "number");
    this.#submit(regions, () => this.#queue.launch(kernel, launch, values));
  }

  /** Runs `work` after this stream's earlier work, and before its later work. */
  runOnHost(regions: readonly Region[], work: () => Promise<void>): void {
    const earlier = this.record();
    this.#submit(regions, () => earlier.done.then(work));
  }

  /** Holds later work back until `event`, which may be another stream's. */
  wait(event: StreamEvent): void {
    this.#submit([], () => event.done);
  }

  record(): StreamEvent {
    if (this.#hasUnrecordedWork) {
      this.#hasUnrecordedWork = false;
      this.#lastEvent = { done: deferFailure(this.#finish(this.#inUse.move())) };
    }
    return this.#lastEvent;
  }

  synchronize(): Promise<void> {
    return this.record().done;
  }

  /** Waits for the work to end, well or badly. */
  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled([this.synchronize()]);
    this.#queue.release();
  }

  async #finish(inUse: Scope): Promise<void> {
    using _released = inUse;
    const previous = this.#lastEvent;
    if (this.#hostWork) await this.#hostWork;
    const failure = this.#failure;
    await this.#queue.reached();
    await previous.done;
    if (failure) throw failure.error;
  }

  #submit(regions: readonly Region[], step: () => Promise<void> | undefined): void {
    this.#hasUnrecordedWork = true;
    for (const region of regions) this.#inUse.use(region.retain());
    const running = this.#hostWork ? this.#hostWork.then(() => this.#run(step)) : this.#run(step);
    if (!running) return;
    const hostWork = running.then(() => {
      if (this.#hostWork === hostWork) this.#hostWork = undefined;
    });
    this.#hostWork = hostWork;
  }

  #run(step: () => Promise<void> | undefined): Promise<void> | undefined {
    if (this.#failure) return undefined;
    const fail = (error: unknown): undefined => {
      this.#failure = { error };
    };
    try {
      return step()?.catch(fail);
    } catch (error) {
      return fail(error);
    }
  }
}
