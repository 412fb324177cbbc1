import { deferFailure } from "../base/lifetime.js";
import type { KernelHandle, Launch, Mark, Queue, RawArgument } from "./backend.js";

/** Memory that work on a stream can use. */
export interface Region {
  readonly address: number;
  readonly byteLength: number;
  /** Keeps the memory from being reused until the result is disposed. */
  retain(): Disposable;
}

export type Argument = RawArgument | Region;

interface Failure {
  readonly error: unknown;
}

type Step = () => Promise<unknown> | undefined;

/** A point in a stream. Only the stream changes it. */
export class StreamEvent {
  readonly #ending = Promise.withResolvers<void>();
  /** Settles when all work before it has, and fails if any did. */
  readonly done: Promise<void> = deferFailure(this.#ending.promise);
  /** While the stream holds the event back, this tells when it is on the device. */
  placing: Promise<void> | undefined;
  mark: Mark | undefined;
  failure: Failure | undefined;
  isDone = false;

  constructor(readonly stream: Stream) {}

  finish(): void {
    this.isDone = true;
    if (this.failure) this.#ending.reject(this.failure.error);
    else this.#ending.resolve();
  }
}

/**
 * An ordered queue of device work and host work. Later submissions are held back while host work is
 * pending, and memory is retained until the work on it is complete. After a failure the remaining
 * work is skipped, and every later event fails. An idle stream owns nothing.
 */
export class Stream implements AsyncDisposable {
  #inUse = new DisposableStack();
  /** The steps that wait for host work; undefined while there is none. */
  #held: Step[] | undefined;
  #failure: Failure | undefined;
  /** Undefined once more work was submitted after it. */
  #lastEvent: StreamEvent | undefined;
  #queue: Queue | undefined;
  /** The last event on the queue, unless work followed it there. */
  #endOfQueue: StreamEvent | undefined;

  constructor(private readonly takeQueue: () => Queue) {}

  /** Another stream of the same device and priority. */
  sibling(): Stream {
    return new Stream(this.takeQueue);
  }

  /** Copies all of `source` to the front of `destination`, with the copy engine. */
  copy(destination: Region, source: Region): void {
    const [to, from, byteLength] = [destination.address, source.address, source.byteLength];
    if (byteLength > destination.byteLength) throw new RangeError("the copy's source is too long");
    if (byteLength === 0) return;
    this.#submit([destination, source], () => this.#busyQueue().copy(to, from, byteLength));
  }

  /** The stream waits for a kernel that is still loading. */
  launch(
    kernel: KernelHandle | Promise<KernelHandle>,
    launch: Launch,
    args: readonly Argument[],
  ): void {
    const values = args.map((arg) => (isRegion(arg) ? arg.address : arg));
    const start = (handle: KernelHandle): Promise<void> | undefined =>
      this.#busyQueue().launch(handle, launch, values);
    this.#submit(args.filter(isRegion), () =>
      typeof kernel === "number" ? start(kernel) : kernel.then(start),
    );
  }

  /** Runs `work` after this stream's earlier work, and before its later work. */
  runOnHost(regions: readonly Region[], work: () => Promise<unknown>): void {
    const earlier = this.record();
    this.#submit(regions, () => (earlier.isDone ? work() : earlier.done.then(work)));
  }

  /** Lets `submit` put work on the device's queue, behind earlier work that may still be running. */
  runOnQueue(regions: readonly Region[], submit: (queue: Queue) => Promise<unknown>): void {
    this.#submit(regions, () => submit(this.#busyQueue()));
  }

  /** Calls `check` when the stream gets here. If it throws, the stream fails. */
  checkpoint(check: () => void): void {
    this.#submit([], () => void check());
  }

  /** Disposes of `resource` once the work that is submitted before the next event is complete. */
  keep(resource: Disposable): void {
    this.#lastEvent = undefined;
    this.#inUse.use(resource);
  }

  /** Holds later work back until another stream's `event`. A failed stream waits too. */
  wait(event: StreamEvent, sharesFailure = true): void {
    if (event.stream === this) return;
    const follow = (): undefined => {
      if (sharesFailure) this.#failure ??= event.failure;
      if (!event.isDone) this.#busyQueue().waitFor(event.mark as Mark);
    };
    this.#lastEvent = undefined;
    this.#schedule(() => (event.placing ? event.placing.then(follow) : follow()));
  }

  record(): StreamEvent {
    if (this.#lastEvent) return this.#lastEvent;
    const event = new StreamEvent(this);
    const inUse = this.#inUse;
    this.#inUse = new DisposableStack();
    this.#lastEvent = event;
    if (!this.#held) {
      this.#place(event, inUse);
      return event;
    }
    const placing = Promise.withResolvers<void>();
    event.placing = placing.promise;
    this.#schedule(() => {
      event.placing = undefined;
      this.#place(event, inUse);
      return void placing.resolve();
    });
    return event;
  }

  synchronize(): Promise<void> {
    return this.record().done;
  }

  /** Waits for the work to end, well or badly. */
  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled([this.synchronize()]);
  }

  #place(event: StreamEvent, inUse: DisposableStack): void {
    const reach = (error?: unknown): void => {
      if (error !== undefined) {
        event.failure ??= { error };
        this.#failure ??= event.failure;
      }
      if (this.#endOfQueue === event) this.#queue = this.#endOfQueue = undefined;
      inUse.dispose();
      event.finish();
    };
    event.failure = this.#failure;
    this.#endOfQueue = event;
    try {
      if (this.#queue) event.mark = this.#queue.mark(reach);
      else reach();
    } catch (error) {
      reach(error);
    }
  }

  #busyQueue(): Queue {
    this.#endOfQueue = undefined;
    this.#queue ??= this.takeQueue();
    return this.#queue;
  }

  #submit(regions: readonly Region[], work: Step): void {
    this.#lastEvent = undefined;
    for (const region of regions) this.#inUse.use(region.retain());
    this.#schedule(() => (this.#failure ? undefined : work()));
  }

  #schedule(step: Step): void {
    if (this.#held) {
      this.#held.push(step);
      return;
    }
    const hostWork = this.#run(step);
    if (hostWork) void this.#holdFor(hostWork);
  }

  async #holdFor(hostWork: Promise<unknown>): Promise<void> {
    this.#held = [];
    await hostWork;
    while (this.#held.length > 0) {
      for (const step of this.#held.splice(0)) {
        const running = this.#run(step);
        if (running) await running;
      }
    }
    this.#held = undefined;
  }

  #run(step: Step): Promise<unknown> | undefined {
    const fail = (error: unknown): undefined => {
      this.#failure ??= { error };
    };
    try {
      return step()?.catch(fail);
    } catch (error) {
      return fail(error);
    }
  }
}

function isRegion(arg: Argument): arg is Region {
  return typeof arg !== "number" && !ArrayBuffer.isView(arg);
}
