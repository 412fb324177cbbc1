import { availableParallelism } from "node:os";
import pLimit, { type LimitFunction } from "p-limit";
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
  readonly #localTurns: LimitFunction;
  readonly #waiting: (() => void)[] = [];
  #retry: NodeJS.Timeout | undefined;
  #pool: Promise<Piscina> | undefined;

  constructor(
    readonly count: number,
    private readonly member?: Member,
    /** Start only the workers that are needed, and end those that are idle. */
    private readonly isOnDemand = false,
  ) {
    this.leavesCoreFree = count < availableParallelism();
    this.#localTurns = pLimit(count);
  }

  run<Input, Output>(task: WorkerTask<Input, Output>, input: Input): Promise<Output> {
    return this.withTurn((run) => run(task, input));
  }

  /** Calls `work` once a worker is free for it, so that what it allocates does not wait in line. */
  withTurn<T>(work: (run: RunTask) => Promise<T>): Promise<T> {
    return this.#localTurns(async () => {
      await new Promise<void>((granted) => {
        this.#waiting.push(granted);
        this.#grantTurns();
      });
      try {
        return await work((task, input) => this.#dispatch(task, input));
      } finally {
        this.member?.returnTurn();
        this.#grantTurns();
      }
    });
  }

  async close(): Promise<void> {
    await (await this.#pool)?.destroy();
  }

  #grantTurns(): void {
    while (this.#waiting.length > 0 && (this.member?.tryTakeTurn(this.count) ?? true)) {
      this.#waiting.shift()?.();
    }
    if (this.#waiting.length === 0) return;
    // Other threads hold the turns, and one that dies tells nobody.
    this.#retry ??= setTimeout(() => {
      this.#retry = undefined;
      this.member?.returnTurnsOfDead();
      this.#grantTurns();
    }, RETRY_MS);
  }

  async #dispatch<Input, Output>(task: WorkerTask<Input, Output>, input: Input): Promise<Output> {
    this.#pool ??= this.#start();
    try {
      return await (await this.#pool).run(input, { filename: task.module, name: task.run.name });
    } catch (cause) {
      // An error loses its class on the way here.
      throw new DeviceError(messageOf(cause), { cause });
    }
  }

  async #start(): Promise<Piscina> {
    const { Piscina } = await import("piscina");
    const pool = new Piscina({
      minThreads: this.isOnDemand ? 0 : this.count,
      maxThreads: this.count,
      idleTimeout: IDLE_MS,
      stricterFIFO: true,
      recordTiming: false,
      // The program's own flags, such as --input-type, can stop a worker from starting.
      execArgv: [],
    });
    // A worker that dies rejects its tasks and is replaced; an idle one has nobody to tell.
    pool.on("error", () => {});
    return pool;
  }
}
