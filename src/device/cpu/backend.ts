import { cpus } from "node:os";
import type { LibraryHandle } from "koffi";
import { roundUp } from "../../base/bytes.js";
import type { Backend, Geometry, KernelHandle, Queue, SystemMemory } from "../backend.js";
import {
  HUGE_PAGE_BYTES,
  hostMemoryBytes,
  mapPages,
  preferHugePages,
  releasePages,
} from "../host-memory.js";
import type { KernelModule } from "../kernels/module.js";
import { type KernelTarget, loadFromStore } from "../kernels/store.js";
import { koffi } from "../koffi.js";
import { libc } from "../libc.js";
import type { Workers } from "../workers.js";
import { hostTarget } from "./compiler.js";
import { HostQueue } from "./queue.js";
import { HOST_SHARED_MEMORY } from "./shared-memory.js";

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
  readonly memoryBytes = hostMemoryBytes();
  readonly hostReachesDevice: boolean = true;
  readonly kernelsReachPinned = true;
  readonly geometry: Geometry;
  readonly #target: KernelTarget;
  readonly #queue: HostQueue;
  /** koffi unloads a library once nothing refers to it. */
  readonly #libraries: LibraryHandle[] = [];

  constructor(
    readonly workers: Workers,
    build?: HostBuild,
  ) {
    this.#target = build?.target ?? hostTarget();
    this.geometry = build?.geometry ?? { warpSize: 1, blockSize: 1, parallelBlocks: workers.count };
    this.#queue = new HostQueue(workers);
  }

  get model(): string {
    return cpus()[0]?.model.trim() ?? process.arch;
  }

  readonly deviceMemory: SystemMemory = {
    allocate(byteLength) {
      const alignment = byteLength >= 2 * HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : PADDING_BYTES;
      const size = roundUp(byteLength + PADDING_BYTES, alignment);
      const address = libc().alignedAlloc(alignment, size);
      if (address === 0) return undefined;
      preferHugePages(address, size);
      return address;
    },
    free: (address) => libc().free(address),
  };

  readonly sharedMemory = HOST_SHARED_MEMORY;

  readonly pinnedMemory: SystemMemory = { allocate: mapPages, free: releasePages };

  queue(): Queue {
    return this.#queue;
  }

  poll(): void {
    this.#queue.poll();
  }

  /** A fault on the CPU ends the process. */
  probe(): void {}

  /** A thread's work is done by its own workers, so none outlives it. */
  drain(): void {}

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
