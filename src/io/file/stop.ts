import { addAbortListener, setMaxListeners } from "node:events";

/** Ends all the parts of a transfer at its first failure, or when the caller aborts. */
export class Stop implements Disposable {
  #failure: { readonly error: unknown } | undefined;
  #controller: AbortController | undefined;
  #following: Disposable | undefined;

  constructor(private readonly callers: AbortSignal) {}

  get isStopped(): boolean {
    return this.#failure !== undefined || this.callers.aborted;
  }

  /** Made at first need, since that takes longer than a small read does. */
  get signal(): AbortSignal {
    if (!this.#controller) {
      this.check();
      this.#controller = new AbortController();
      setMaxListeners(0, this.#controller.signal);
      this.#following = addAbortListener(this.callers, () => this.fail(this.callers.reason));
    }
    return this.#controller.signal;
  }

  readonly fail = (error: unknown): void => {
    this.#failure ??= { error };
    this.#controller?.abort(error);
  };

  check(): void {
    this.callers.throwIfAborted();
    if (this.#failure) throw this.#failure.error;
  }

  /** Runs `work` on each item, `atOnce` at a time, and then throws if it was stopped. */
  async each<T>(
    items: Iterable<T>,
    atOnce: number,
    work: (item: T) => Promise<void>,
  ): Promise<void> {
    const running: Promise<void>[] = [];
    try {
      for (const item of items) {
        if (running.length === atOnce) await running.shift();
        if (this.isStopped) break;
        running.push(work(item).catch(this.fail));
      }
    } finally {
      for (const task of running) await task;
    }
    this.check();
  }

  [Symbol.dispose](): void {
    this.#following?.[Symbol.dispose]();
  }
}
