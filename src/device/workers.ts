import { availableParallelism } from "node:os";
import type { Piscina } from "piscina";
import { DeviceError, messageOf } from "../base/errors.js";
import type { Member } from "./members.js";

/** A function that a module exports for workers to run. */
export interface WorkerTask<Input, Output> {
  readonly module: string;
  run(input: Input): Output;
}

export type RunTask = <In, Out>(task: WorkerTask<In, Out>, input: In) => Promise<Out>;

const RETRY_MS = 1;
const IDLE_MS = 2000;

/**
 * One thread's workers for a device. They start at first need and never keep the process alive.
 * Over all of the device's members, at most `count` work at a time.
 */
export class Workers {
  /** Even with all of them at work, the calling thread has a core. */
  readonly leavesCoreFree: boolean;
  /** How many tasks wait for a turn, for workers that linger to see. */
  readonly demand = new Int32Array(new SharedArrayBuffer(4));
  readonly #waiting: (() => void)[] = [];
  #turnsHeld = 0;
  #retry: NodeJS.Timeout | undefined;
  #starting: Promise<Piscina[]> | undefined;
  /** A pool for each thread, since a task costs Piscina a microsecond for each thread of its pool. */
  #idle: Piscina[] | undefined;

  constructor(
    readonly count: number,
    private readonly member?: Member,
    /** Start only the workers that are needed, and end those that are idle. */
    private readonly isOnDemand = false,
  ) {
    this.leavesCoreFree = count < availableParallelism();
  }

  run<Input, Output>(task: WorkerTask<Input, Output>, input: Input): Promise<Output> {
    return this.withTurn((run) => run(task, input));
  }

  /** Calls `work` once a worker is free for it, so that what it allocates does not wait in line. */
  async withTurn<T>(work: (run: RunTask) => Promise<T>): Promise<T> {
    // With a turn free, nothing is awaited: the first worker starts before the second is asked for.
    if (this.#waiting.length > 0 || !this.#tryTakeTurn()) {
      await new Promise<void>((granted) => {
        this.#waiting.push(granted);
        this.#grantTurns();
      });
    }
    try {
      return await work(this.#dispatch);
    } finally {
      this.#turnsHeld--;
      this.member?.returnTurn();
      this.#grantTurns();
    }
  }

  async close(): Promise<void> {
    await Promise.all((await this.#starting)?.map((pool) => pool.destroy()) ?? []);
  }

  #tryTakeTurn(): boolean {
    const isGranted =
      this.#turnsHeld < this.count && (this.member?.tryTakeTurn(this.count) ?? true);
    if (isGranted) this.#turnsHeld++;
    return isGranted;
  }

  #grantTurns(): void {
    while (this.#waiting.length > 0 && this.#tryTakeTurn()) this.#waiting.shift()?.();
    Atomics.store(this.demand, 0, this.#waiting.length);
    if (this.#waiting.length === 0 || this.#turnsHeld === this.count) return;
    // Other threads hold the turns, and one that dies tells nobody.
    this.#retry ??= setTimeout(() => {
      this.#retry = undefined;
      this.member?.returnTurnsOfDead();
      this.#grantTurns();
    }, RETRY_MS);
  }

  /** The caller has a turn, and so one of the threads is idle. */
  readonly #dispatch: RunTask = async (task, input) => {
    this.#starting ??= this.#start();
    if (!this.#idle) await this.#starting;
    const pool = this.#idle?.pop() as Piscina;
    try {
      return await pool.run(input, { filename: task.module, name: task.run.name });
    } catch (cause) {
      // An error loses its class on the way here.
      throw new DeviceError(messageOf(cause), { cause });
    } finally {
      this.#idle?.push(pool);
    }
  };

  async #start(): Promise<Piscina[]> {
    const { Piscina } = await import("piscina");
    const pools = Array.from({ length: this.count }, () => {
      const pool = new Piscina({
        minThreads: this.isOnDemand ? 0 : 1,
        maxThreads: 1,
        idleTimeout: IDLE_MS,
        recordTiming: false,
        // The program's own flags, such as --input-type, can stop a worker from starting.
        execArgv: [],
      });
      // A worker that dies rejects its tasks and is replaced; an idle one has nobody to tell.
      return pool.on("error", () => {});
    });
    this.#idle = pools.toReversed();
    return pools;
  }
}
