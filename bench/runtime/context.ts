import { printGrid } from "#colfeed/cli/terminal.js";
import { call, enter, get } from "#colfeed/device/cuda/checked.js";
import { GPU_BLOCK_SIZE } from "#colfeed/device/cuda/queue.js";
import { CU_EVENT_DISABLE_TIMING, CU_STREAM_NON_BLOCKING } from "#colfeed/device/cuda/raw.js";
import type { Device } from "#colfeed/index.js";
import { runtimeOf } from "#colfeed/memory/open.js";
import type { Runtime } from "#colfeed/memory/runtime.js";

export interface Context {
  readonly device: Device;
  /** Absent on the CPU. */
  readonly driver?: Driver;
  readonly runs: number;
  /** 1 for the documented sizes, and less for a quick look. */
  readonly scale: number;
}

export function internalsOf(device: Device): Runtime {
  return runtimeOf(device) as Runtime;
}

/** The CUDA driver as a program would call it without colfeed, on one stream. */
export class Driver {
  readonly #stream: number;
  readonly #event: number;

  constructor(context: number) {
    enter(context);
    this.#stream = get("cuStreamCreateWithPriority", CU_STREAM_NON_BLOCKING, 0);
    this.#event = get("cuEventCreate", CU_EVENT_DISABLE_TIMING);
  }

  copy(to: number, from: number, byteLength: number): void {
    call("cuMemcpyAsync", to, from, byteLength, this.#stream);
  }

  launch(kernel: number, blocks: number, pointers: Uint32Array): void {
    call(
      "cuLaunchKernel",
      kernel,
      blocks,
      1,
      1,
      GPU_BLOCK_SIZE,
      1,
      1,
      0,
      this.#stream,
      pointers,
      0,
    );
  }

  synchronize(): void {
    call("cuEventRecord", this.#event, this.#stream);
    call("cuEventSynchronize", this.#event);
  }
}

export function figure(value: number | undefined): string {
  return value === undefined ? "-" : value >= 1000 ? value.toFixed(0) : value.toPrecision(3);
}

export async function printTable(title: string, rows: string[][]): Promise<void> {
  console.log(`\n${title}`);
  const [header = []] = rows;
  const filled = rows.map((row) => header.map((_, column) => row[column] ?? "-"));
  await printGrid(filled, ["left", ...Array(header.length).fill("right")]);
}
