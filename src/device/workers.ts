import type { Piscina } from "piscina";
import { DeviceError, messageOf } from "../base/errors.js";

/** A function that a module exports for workers to run. */
export interface WorkerTask<Input, Output> {
  readonly module: string;
  readonly run: (input: Input) => Output;
}

/** A device's worker threads. They start at first need and never keep the process alive. */
export class Workers {
  #pool: Promise<Piscina> | undefined;

  constructor(readonly count: number) {}

  async run<Input, Output>(task: WorkerTask<Input, Output>, input: Input): Promise<Output> {
    this.#pool ??= this.#start();
    try {
      return await (await this.#pool).run(input, { filename: task.module, name: task.run.name });
    } catch (cause) {
      // An error loses its class on the way here.
      throw new DeviceError(messageOf(cause), { cause });
    }
  }

  async close(): Promise<void> {
    await (await this.#pool)?.destroy();
  }

  async #start(): Promise<Piscina> {
    const { Piscina } = await import("piscina");
    const pool = new Piscina({
      minThreads: this.count,
      maxThreads: this.count,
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
