import { UsageError } from "../base/errors.js";
import { deferFailure } from "../base/lifetime.js";
import type { Stream, StreamEvent } from "../device/stream.js";
import type { Calls } from "./calls.js";

/** A point in a stream. */
export class DeviceEvent {
  #done: Promise<void> | undefined;

  /** @internal */
  constructor(
    /** @internal */
    readonly calls: Calls,
    /** @internal */
    readonly inner: StreamEvent,
  ) {}

  /** Settles when the stream's earlier calls have, and fails if any did. */
  get done(): Promise<void> {
    this.#done ??= this.inner.done.catch((error) => Promise.reject(this.calls.explain(error)));
    return this.#done;
  }

  get isDone(): boolean {
    return this.inner.isDone;
  }
}

/** Calls that are given a stream run one after another. After a failure, the later ones fail too. */
export class DeviceStream implements AsyncDisposable {
  /** @internal The calls in progress that no event follows. */
  readonly unreported = new Set<Promise<unknown>>();
  readonly #inner: Stream;
  #isDisposed = false;

  /** @internal */
  constructor(
    /** @internal */
    readonly calls: Calls,
    inner: Stream,
  ) {
    this.#inner = inner;
  }

  /** @internal */
  get inner(): Stream {
    if (this.#isDisposed) throw new UsageError("the stream was disposed");
    this.calls.requireOpen();
    return this.#inner;
  }

  /** The event reports the earlier calls' failures, so their own promises need no handlers. */
  record(): DeviceEvent {
    this.calls.startDeferred();
    this.unreported.forEach(deferFailure);
    this.unreported.clear();
    return new DeviceEvent(this.calls, this.inner.record());
  }

  /** Later calls on this stream wait for the event, and fail if it does. */
  wait(event: DeviceEvent): void {
    if (!(event instanceof DeviceEvent)) throw new UsageError("wait takes what record() returns");
    if (event.calls !== this.calls) throw new UsageError("the event belongs to another device");
    const { inner } = this;
    deferFailure(this.calls.submit({ stream: this }, () => () => inner.wait(event.inner)));
  }

  async synchronize(): Promise<void> {
    await this.record().done;
  }

  /** Waits for the calls to end, well or badly. */
  dispose(): Promise<void> {
    this.calls.startDeferred();
    this.#isDisposed = true;
    return this.#inner[Symbol.asyncDispose]();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }
}
