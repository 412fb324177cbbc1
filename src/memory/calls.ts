import { addAbortListener, setMaxListeners } from "node:events";
import { DeviceError, requireKnownOptions, UsageError } from "../base/errors.js";
import { unlessAborted } from "../base/lifetime.js";
import type { Backend, Queue } from "../device/backend.js";
import { disposedError } from "../device/members.js";
import { Stream } from "../device/stream.js";
import { DeviceStream } from "./device-stream.js";
import { Access } from "./ordering.js";
import type { LeakFinder } from "./pool/leaks.js";

export interface CallOptions {
  /** Stops the call, which rejects with the signal's reason and frees what it had allocated. */
  readonly signal?: AbortSignal;
  /** Runs the call after this stream's earlier calls, and before its later ones. */
  readonly stream?: DeviceStream;
}

export const CALL_OPTIONS = ["signal", "stream"];

export type Work<T> = (signal: AbortSignal) => Promise<T>;
export type Enqueue = (stream: Stream, signal: AbortSignal) => void;

/** A call that waits a moment, so that others can join it. */
export interface DeferredCall {
  start(): void;
}

/**
 * The public calls in progress on one thread. A call first plans: at once, it checks its arguments
 * and declares the memory that it touches. What the plan returns runs in order with other calls.
 */
export class Calls {
  readonly #closing = new AbortController();
  readonly #running = new Set<Promise<unknown>>();
  /** A closure made for one call would keep its result alive as long as its stream. */
  readonly #takeQueue = (): Queue => this.backend.queue("normal");
  #deferred: DeferredCall | undefined;

  constructor(
    private readonly backend: Backend,
    private readonly leakFinder?: LeakFinder,
  ) {
    setMaxListeners(0, this.#closing.signal);
  }

  get isClosed(): boolean {
    return this.#closing.signal.aborted;
  }

  requireOpen(): void {
    if (this.isClosed) throw disposedError();
    if (this.backend.loss) throw this.backend.loss;
  }

  /** A call that only puts work on a stream, and so need not wait for earlier work to do it. */
  submit(
    options: CallOptions,
    plan: (access: Access) => Enqueue,
    names: readonly string[] = CALL_OPTIONS,
  ): Promise<void> {
    return this.start(options, plan, names, () => {});
  }

  /** A call whose work runs on the host, once earlier work on its memory is complete. */
  run<T>(
    options: CallOptions,
    plan: (access: Access) => Work<T>,
    names: readonly string[] = CALL_OPTIONS,
  ): Promise<T> {
    let result: T;
    const planOnHost = (access: Access): Enqueue => {
      const planned = plan(access);
      const work = this.leakFinder?.bind(planned) ?? planned;
      return (stream, signal) =>
        stream.runOnHost([], async () => {
          signal.throwIfAborted();
          result = await work(signal);
        });
    };
    return this.start(options, planOnHost, names, () => result);
  }

  /** Stops what can be stopped, and waits for the rest. */
  async close(): Promise<void> {
    this.startDeferred();
    this.#closing.abort(disposedError());
    while (this.#running.size > 0) await Promise.allSettled(this.#running);
  }

  /** Closing waits for `work` too. */
  closeAfter(work: Promise<unknown>): void {
    this.#running.add(work);
    const forget = (): boolean => this.#running.delete(work);
    void work.then(forget, forget);
  }

  get deferred(): DeferredCall | undefined {
    return this.#deferred;
  }

  /** The call starts when the running code ends, or before any other call, so that order is kept. */
  defer(call: DeferredCall): void {
    this.startDeferred();
    this.#deferred = call;
    queueMicrotask(() => this.startDeferred());
  }

  startDeferred(): void {
    const call = this.#deferred;
    this.#deferred = undefined;
    call?.start();
  }

  /** What a caller gets for a failure: the first call to meet a fault may see it second-hand. */
  explain(error: unknown): unknown {
    if (!(error instanceof DeviceError)) return error;
    if (!this.isClosed) this.backend.probe();
    return this.backend.loss ?? error;
  }

  /** Like `submit`, and resolves to `result()`. */
  start<T>(
    options: CallOptions,
    plan: (access: Access) => Enqueue,
    names: readonly string[],
    result: () => T,
    /** Frees what would have been the result. */
    discard?: () => void,
  ): Promise<T> {
    this.startDeferred();
    const access = new Access();
    let stream: Stream;
    let enqueue: Enqueue;
    try {
      stream = this.check(options, names) ?? new Stream(this.#takeQueue);
      enqueue = plan(access);
    } catch (error) {
      access[Symbol.dispose]();
      discard?.();
      return Promise.reject(error);
    }

    const signal = this.#signalFor(options.signal, access);
    access.waitOn(stream);
    let hasStarted = false;
    stream.checkpoint(() => {
      signal.throwIfAborted();
      hasStarted = true;
    });
    try {
      enqueue(stream, signal);
    } catch (error) {
      stream.checkpoint(() => {
        throw error;
      });
    }
    stream.keep(access);
    const event = stream.record();
    access.endsAt(event);

    this.closeAfter(event.done);
    // A call that is aborted while it waits will be skipped, so its caller need not wait any longer.
    const ending =
      options.signal && !hasStarted
        ? unlessAborted(event.done, signal, () => !hasStarted)
        : event.done;
    const call: Promise<T> = ending.then(
      () => {
        options.stream?.unreported.delete(call);
        return result();
      },
      (error) => {
        options.stream?.unreported.delete(call);
        discard?.();
        throw this.explain(error);
      },
    );
    options.stream?.unreported.add(call);
    return call;
  }

  /** Throws if a call with these options cannot start. Returns the stream that they name. */
  check(options: CallOptions, names: readonly string[] = CALL_OPTIONS): Stream | undefined {
    this.requireOpen();
    requireKnownOptions(options, names);
    const { signal, stream } = options;
    if (signal !== undefined && !(signal instanceof AbortSignal)) {
      throw new UsageError("the signal option takes an AbortSignal");
    }
    signal?.throwIfAborted();
    if (stream === undefined) return undefined;
    if (!(stream instanceof DeviceStream)) {
      throw new UsageError("the stream option takes what device.stream() returns");
    }
    if (stream.calls !== this) throw new UsageError("the stream belongs to another device");
    return stream.inner;
  }

  /** Aborted by the caller's signal, or by closing. */
  #signalFor(callers: AbortSignal | undefined, access: Access): AbortSignal {
    if (!callers) return this.#closing.signal;
    const either = new AbortController();
    setMaxListeners(0, either.signal);
    for (const signal of [callers, this.#closing.signal]) {
      access.held.use(addAbortListener(signal, () => either.abort(signal.reason)));
    }
    return either.signal;
  }
}
