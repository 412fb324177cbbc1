import { cpus, totalmem } from "node:os";
import koffi, { type LibraryHandle } from "koffi";
import { clamp, KiB, MiB, rangesOf, roundUp } from "../../base/bytes.js";
import { allFinished } from "../../base/lifetime.js";
import type { Backend, Geometry, HostSlab, KernelHandle, Queue, Slab } from "../backend.js";
import { addressOf, HUGE_PAGE_BYTES, preferHugePages, sharedPages } from "../host-memory.js";
import type { KernelModule } from "../kernels/module.js";
import { type KernelTarget, loadFromStore } from "../kernels/store.js";
import { libc } from "../libc.js";
import type { Workers, WorkerTask } from "../workers.js";
import { hostTarget } from "./compiler.js";
import { COPY_BYTES, RUN_BLOCKS } from "./tasks.js";

/** Work below these sizes costs less on the calling thread than a message to a worker does. */
const KERNEL_BYTES_PER_THREAD = 256 * KiB;
const COPY_BYTES_PER_THREAD = 4 * MiB;
/** Kernels may read a few bytes past the last allocation in a slab. */
const PADDING_BYTES = 256;

/** How kernels are built for the host, and the lanes that this gives them. */
export interface HostBuild {
  readonly target: KernelTarget;
  readonly geometry: Geometry;
}

export class CpuBackend implements Backend {
  readonly kind = "cpu";
  readonly id = "cpu";
  readonly memoryBytes = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  readonly geometry: Geometry;
  readonly #target: KernelTarget;
  readonly #queue: Queue;
  /** koffi unloads a library once nothing refers to it. */
  readonly #libraries: LibraryHandle[] = [];

  constructor(
    readonly workers: Workers,
    build?: HostBuild,
  ) {
    this.#target = build?.target ?? hostTarget();
    this.geometry = build?.geometry ?? { warpSize: 1, blockSize: 1, parallelBlocks: workers.count };
    this.#queue = hostQueue(workers);
  }

  get model(): string {
    return cpus()[0]?.model.trim() ?? process.arch;
  }

  allocate(byteLength: number): Slab | undefined {
    const alignment = byteLength >= 2 * HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : PADDING_BYTES;
    const size = roundUp(byteLength + PADDING_BYTES, alignment);
    const address = libc().alignedAlloc(alignment, size);
    if (address === 0) return undefined;
    preferHugePages(address, size);
    return { address, byteLength, free: () => libc().free(address) };
  }

  allocatePinned(byteLength: number): HostSlab | undefined {
    const bytes = sharedPages(byteLength);
    return bytes && { address: addressOf(bytes), byteLength, bytes, free: () => {} };
  }

  takeQueue(): Queue {
    return this.#queue;
  }

  load<Name extends string>(module: KernelModule<Name>): Promise<Record<Name, KernelHandle>> {
    return loadFromStore(module, [this.#target], (path) => {
      const library = koffi.load(path);
      this.#libraries.push(library);
      const entries = module.kernels.map((name) => [name, Number(library.symbol(`run_${name}`))]);
      return Object.fromEntries(entries);
    });
  }

  close(): Promise<void> {
    return this.workers.close();
  }
}

// All of its work is host work, which the stream orders, so it keeps no state.
function hostQueue(workers: Workers): Queue {
  const spread = async <Input>(task: WorkerTask<Input, void>, inputs: Input[]): Promise<void> => {
    await allFinished(inputs.map((input) => workers.run(task, input)));
  };
  return {
    copy(destination, source, byteLength) {
      if (byteLength <= COPY_BYTES_PER_THREAD) {
        return void COPY_BYTES.run({ destination, source, byteLength });
      }
      const copies = Array.from(rangesOf(byteLength, COPY_BYTES_PER_THREAD), (range) => ({
        destination: destination + range.offset,
        source: source + range.offset,
        byteLength: range.length,
      }));
      return spread(COPY_BYTES, copies);
    },
    launch(kernel, { blocks, bytes }, args) {
      if (bytes <= KERNEL_BYTES_PER_THREAD) {
        return void RUN_BLOCKS.run({ kernel, args, first: 0, past: blocks, blocks });
      }
      const threads = clamp(Math.ceil(bytes / KERNEL_BYTES_PER_THREAD), 1, blocks);
      const parts = Array.from(rangesOf(blocks, Math.ceil(blocks / threads)), (range) => ({
        kernel,
        args,
        first: range.offset,
        past: range.offset + range.length,
        blocks,
      }));
      return spread(RUN_BLOCKS, parts);
    },
    // Yields, so that a long run of small kernels cannot starve the event loop.
    reached: () => new Promise((resolve) => setImmediate(resolve)),
    release() {},
  };
}
