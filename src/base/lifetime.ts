import { addAbortListener } from "node:events";

/**
 * Like Promise.all, but also on failure it waits for every promise, so that nothing still uses the
 * memory that the caller frees next.
 */
export async function allFinished<T>(promises: Iterable<Promise<T>>): Promise<T[]> {
  return (await Promise.allSettled(promises)).map((result) => {
    if (result.status === "rejected") throw result.reason;
    return result.value;
  });
}

/** For a promise that is awaited later, or not at all if something else fails first. */
export function deferFailure<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

/** Rejects at once if the signal aborts while `canLeave()`. The work behind the promise goes on. */
export function unlessAborted<T>(
  promise: Promise<T>,
  signal: AbortSignal,
  canLeave: () => boolean = () => true,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const listening = addAbortListener(signal, () => canLeave() && reject(signal.reason));
    void promise.then(resolve, reject).then(() => listening[Symbol.dispose]());
  });
}

/** Background tasks, a bounded number at a time. Disposal waits for those still running. */
export class TaskWindow implements AsyncDisposable {
  readonly #running: Promise<void>[] = [];

  constructor(private readonly size: number) {}

  /** Resolves once there is room for another task, or rejects with an earlier one's failure. */
  async add(task: Promise<void>): Promise<void> {
    this.#running.push(deferFailure(task));
    if (this.#running.length >= this.size) await this.#running.shift();
  }

  async finish(): Promise<void> {
    await allFinished(this.#running.splice(0));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled(this.#running);
  }
}

/**
 * Asks for each item while the caller still works on the one before. If the caller leaves early, it
 * waits for that item and disposes of what it holds.
 */
export async function* oneAhead<T>(
  items: AsyncIterator<T>,
  heldBy: (item: T) => Disposable,
): AsyncGenerator<T, void> {
  let next = items.next();
  try {
    for (let result = await next; !result.done; result = await next) {
      next = deferFailure(items.next());
      yield result.value;
    }
  } finally {
    const [unused] = await Promise.allSettled([next, items.return?.()]);
    if (unused.status === "fulfilled" && !unused.value.done)
      heldBy(unused.value.value)[Symbol.dispose]();
  }
}
