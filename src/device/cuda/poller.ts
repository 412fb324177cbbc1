interface Watched {
  /** Tells whether it needs to be polled again. */
  poll(): boolean;
}

/** Polling between event-loop turns answers soonest. This long after a mark, it sleeps instead. */
const EAGER_MS = 5;

/** Polls a device's busy queues from the event loop, and keeps the process alive meanwhile. */
export class Poller {
  readonly #watched = new Set<Watched>();
  #eagerUntil = 0;
  #nap: NodeJS.Timeout | undefined;
  #nextTurn: NodeJS.Immediate | undefined;

  watch(queue: Watched): void {
    this.#watched.add(queue);
    this.#eagerUntil = performance.now() + EAGER_MS;
    clearTimeout(this.#nap);
    this.#nap = undefined;
    this.#nextTurn ??= setImmediate(this.#tick);
  }

  poll(): void {
    for (const queue of this.#watched) if (!queue.poll()) this.#watched.delete(queue);
  }

  readonly #tick = (): void => {
    this.#nextTurn = this.#nap = undefined;
    this.poll();
    if (this.#watched.size === 0) return;
    if (performance.now() < this.#eagerUntil) this.#nextTurn ??= setImmediate(this.#tick);
    else this.#nap = setTimeout(this.#tick, 1);
  };
}
