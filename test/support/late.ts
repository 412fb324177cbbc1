// The CPU device with queues that behave like a GPU's: a submission returns at once, and its work
// happens some time later. Memory that is reused too early then gives wrong bytes.
import { setImmediate, setTimeout } from "node:timers/promises";
import { CpuBackend } from "#colfeed/device/cpu/backend.js";

class LateQueue {
  #tail = Promise.resolve();
  #steps = 0;

  constructor(backend, host) {
    this.backend = backend;
    this.host = host;
  }

  get isIdle() {
    return this.#steps === 0;
  }

  copy(...args) {
    this.#later(() => this.host.copy(...args));
  }

  launch(...args) {
    this.#later(() => this.host.launch(...args));
  }

  mark(onReached) {
    this.#later(onReached);
    return this.#tail;
  }

  waitFor(mark) {
    this.#later(() => mark);
  }

  #later(step) {
    const delay = this.#steps++ === 0 ? this.backend.nextDelay() : undefined;
    this.#tail = this.#tail.then(async () => {
      await delay;
      await this.backend.paused;
      await step();
      this.#steps--;
    });
  }
}

export class LateBackend extends CpuBackend {
  hostReachesDevice = false;
  paused = undefined;
  #queues = [];
  #random = 1;

  queue() {
    if (!this.#queues.some((queue) => queue.isIdle)) {
      this.#queues.push(new LateQueue(this, super.queue()));
    }
    return this.#queues.find((queue) => queue.isIdle);
  }

  /** No work completes until the result is disposed of. */
  pause() {
    let resume = () => {};
    this.paused = new Promise((resolve) => {
      resume = resolve;
    });
    return { [Symbol.dispose]: resume };
  }

  nextDelay() {
    this.#random = (this.#random * 48_271) % 2_147_483_647;
    return this.#random % 8 === 0 ? setTimeout(1) : setImmediate();
  }
}
