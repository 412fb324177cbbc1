import { MiB } from "../../base/bytes.js";
import { DeviceError, DeviceLostError, messageOf } from "../../base/errors.js";
import type {
  Backend,
  Direction,
  Geometry,
  KernelHandle,
  Priority,
  Queue,
  SharedMemory,
  SystemMemory,
  WorkerLink,
} from "../backend.js";
import { mapPages, releasePages } from "../host-memory.js";
import type { KernelModule } from "../kernels/module.js";
import { loadFromStore } from "../kernels/store.js";
import type { Workers } from "../workers.js";
import { call, check, enter, failureOf, get } from "./checked.js";
import { Poller } from "./poller.js";
import { CudaQueue, GPU_BLOCK_SIZE } from "./queue.js";
import {
  CU_IPC_HANDLE_SIZE,
  CU_MEMHOSTREGISTER_DEVICEMAP,
  CU_UUID_SIZE,
  CUDA_ERROR_OUT_OF_MEMORY,
  type DriverFunction,
  rawDriver,
} from "./raw.js";
import { architectureOf, OLDEST_ARCHITECTURE, targetsFor } from "./targets.js";
import { type Gpu, LOAD_MODULE, RELEASE_CONTEXT, RETAIN_CONTEXT } from "./tasks.js";

/** What the kernels' launch bounds guarantee. */
const BLOCKS_PER_MULTIPROCESSOR = 4;
/** With more streams than this at work, they share queues. */
const MOST_QUEUES = 64;

export class CudaBackend implements Backend {
  readonly kind = "cuda";
  readonly id: string;
  readonly model: string;
  readonly memoryBytes: number;
  readonly geometry: Geometry;
  readonly hostReachesDevice = false;
  readonly kernelsReachPinned: boolean;
  readonly links: Record<Direction, WorkerLink>;
  loss: Error | undefined;
  readonly #poller = new Poller();
  readonly #linkQueues: CudaQueue[] = [];
  readonly #queues: Record<Priority, CudaQueue[]> = { normal: [], urgent: [] };
  #timesShared = 0;
  readonly #modules: number[] = [];

  static async open(workers: Workers, gpu: Gpu): Promise<CudaBackend> {
    const name = `cuda:${gpu.ordinal} (${gpu.name})`;
    if (architectureOf(gpu) < OLDEST_ARCHITECTURE) {
      throw new DeviceError(
        `${name} has compute capability ${gpu.major}.${gpu.minor}, and colfeed needs 7.0 or later`,
      );
    }
    try {
      const context = await workers.run(RETAIN_CONTEXT, gpu.ordinal);
      return new CudaBackend(workers, gpu, context);
    } catch (cause) {
      throw new DeviceError(`${name} did not open: ${messageOf(cause)}`, { cause });
    }
  }

  private constructor(
    readonly workers: Workers,
    private readonly gpu: Gpu,
    private readonly context: number,
  ) {
    this.id = `cuda:${gpu.ordinal}`;
    const link = (): WorkerLink => {
      const queue = new CudaQueue(context, "normal", this.#poller);
      this.#linkQueues.push(queue);
      return { context, stream: queue.stream };
    };
    this.links = { upload: link(), download: link() };
    this.kernelsReachPinned = gpu.kernelsReachPinned;
    this.model = gpu.name;
    this.memoryBytes = gpu.memoryBytes;
    this.geometry = {
      warpSize: 32,
      blockSize: GPU_BLOCK_SIZE,
      parallelBlocks: gpu.multiprocessors * BLOCKS_PER_MULTIPROCESSOR,
    };
  }

  readonly deviceMemory: SystemMemory = {
    allocate: (byteLength) => {
      const result: [number] = [0];
      return this.#tryAllocating("cuMemAlloc_v2", result, byteLength) ? result[0] : undefined;
    },
    free: (address) => this.#free("cuMemFree_v2", address),
  };

  readonly sharedMemory: SharedMemory = {
    ...this.deviceMemory,
    // The driver carves smaller allocations out of such blocks, and a handle opens the whole block.
    granularity: 2 * MiB,
    describe: (address, byteLength) => {
      const [uuid, handle] = [Buffer.alloc(CU_UUID_SIZE), Buffer.alloc(CU_IPC_HANDLE_SIZE)];
      enter(this.context);
      call("cuDeviceGetUuid_v2", uuid, get("cuDeviceGet", this.gpu.ordinal));
      call("cuIpcGetMemHandle", handle, address);
      return {
        kind: "cuda",
        gpu: uuid.toString("hex"),
        handle: handle.toString("hex"),
        byteLength,
      };
    },
  };

  // Unlike the driver's own pinned memory, these pages outlive their pinning while a view exists.
  readonly pinnedMemory: SystemMemory = {
    allocate: (byteLength) => {
      const address = mapPages(byteLength);
      if (address === undefined) return undefined;
      let isPinned = false;
      try {
        const flags = CU_MEMHOSTREGISTER_DEVICEMAP;
        isPinned = this.#tryAllocating("cuMemHostRegister_v2", address, byteLength, flags);
        return isPinned ? address : undefined;
      } finally {
        if (!isPinned) releasePages(address, byteLength);
      }
    },
    free: (address, byteLength) => {
      this.#free("cuMemHostUnregister", address);
      releasePages(address, byteLength);
    },
  };

  queue(priority: Priority): Queue {
    const queues = this.#queues[priority];
    const idle = queues.find((queue) => queue.isIdle);
    if (idle) return idle;
    if (queues.length === MOST_QUEUES) return queues[this.#timesShared++ % MOST_QUEUES] as Queue;
    const queue = new CudaQueue(this.context, priority, this.#poller);
    queues.push(queue);
    return queue;
  }

  poll(): void {
    this.#poller.poll();
  }

  probe(): void {
    const status = this.#unchecked("cuStreamQuery", this.links.upload.stream);
    const failure = failureOf("cuStreamQuery", status);
    if (failure instanceof DeviceLostError) this.loss ??= failure;
  }

  drain(): void {
    this.#unchecked("cuCtxSynchronize");
  }

  load<Name extends string>(module: KernelModule<Name>): Promise<Record<Name, KernelHandle>> {
    return loadFromStore(module, targetsFor(this.workers, this.gpu), async (path) => {
      const request = { context: this.context, path, kernels: module.kernels };
      const loaded = await this.workers.run(LOAD_MODULE, request);
      this.#modules.push(loaded.module);
      return loaded.kernels as Record<Name, KernelHandle>;
    });
  }

  async close(): Promise<void> {
    for (const queue of this.#linkQueues.concat(...Object.values(this.#queues))) queue.destroy();
    for (const module of this.#modules.splice(0)) this.#unchecked("cuModuleUnload", module);
    await Promise.allSettled([this.workers.run(RELEASE_CONTEXT, this.gpu.ordinal)]);
    await this.workers.close();
  }

  // Each slab retains the context, so that it outlives the threads that come and go.
  #tryAllocating(name: DriverFunction, ...args: unknown[]): boolean {
    enter(this.context);
    const status = rawDriver()[name](...args);
    if (status === CUDA_ERROR_OUT_OF_MEMORY) return false;
    check(name, status);
    RETAIN_CONTEXT.run(this.gpu.ordinal);
    return true;
  }

  #free(name: DriverFunction, address: number): void {
    this.#unchecked(name, address);
    RELEASE_CONTEXT.run(this.gpu.ordinal);
  }

  // Cleaning up after a fault must not hide the fault.
  #unchecked(name: DriverFunction, ...args: unknown[]): number {
    rawDriver().cuCtxSetCurrent(this.context);
    return rawDriver()[name](...args);
  }
}
