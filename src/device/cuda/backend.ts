import { DeviceError, messageOf } from "../../base/errors.js";
import type {
  Backend,
  Geometry,
  HostSlab,
  KernelHandle,
  Priority,
  Queue,
  Slab,
  UploadLink,
} from "../backend.js";
import { addressOf, sharedPages } from "../host-memory.js";
import type { KernelModule } from "../kernels/module.js";
import { loadFromStore } from "../kernels/store.js";
import type { Workers } from "../workers.js";
import { check, enter } from "./checked.js";
import { CudaQueue, GPU_BLOCK_SIZE } from "./queue.js";
import { CUDA_ERROR_OUT_OF_MEMORY, type DriverFunction, rawDriver } from "./raw.js";
import { architectureOf, OLDEST_ARCHITECTURE, targetsFor } from "./targets.js";
import { type Gpu, LOAD_MODULE, RELEASE_CONTEXT, RETAIN_CONTEXT } from "./tasks.js";

/** What the kernels' launch bounds guarantee. */
const BLOCKS_PER_MULTIPROCESSOR = 4;

/** Pinned pages must not be collected, even if their device is dropped without being disposed of. */
const registered = new Set<Uint8Array>();

export class CudaBackend implements Backend {
  readonly kind = "cuda";
  readonly id: string;
  readonly model: string;
  readonly memoryBytes: number;
  readonly geometry: Geometry;
  readonly uploadLink: UploadLink;
  readonly #uploads: CudaQueue;
  readonly #idleQueues: Record<Priority, CudaQueue[]> = { normal: [], urgent: [] };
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
    this.#uploads = new CudaQueue(context, "normal", () => {});
    this.uploadLink = { context, stream: this.#uploads.stream };
    this.model = gpu.name;
    this.memoryBytes = gpu.memoryBytes;
    this.geometry = {
      warpSize: 32,
      blockSize: GPU_BLOCK_SIZE,
      parallelBlocks: gpu.multiprocessors * BLOCKS_PER_MULTIPROCESSOR,
    };
  }

  allocate(byteLength: number): Slab | undefined {
    const result: [number] = [0];
    if (!this.#tryAllocating("cuMemAlloc_v2", result, byteLength)) return undefined;
    const [address] = result;
    return { address, byteLength, free: () => this.#destroy("cuMemFree_v2", address) };
  }

  // Unlike the driver's own pinned memory, these pages outlive their pinning while a view exists.
  allocatePinned(byteLength: number): HostSlab | undefined {
    const bytes = sharedPages(byteLength);
    if (!bytes) return undefined;
    const address = addressOf(bytes);
    if (!this.#tryAllocating("cuMemHostRegister_v2", address, bytes.length, 0)) return undefined;
    registered.add(bytes);
    const free = (): void => {
      this.#destroy("cuMemHostUnregister", address);
      registered.delete(bytes);
    };
    return { address, byteLength, bytes, free };
  }

  takeQueue(priority: Priority): Queue {
    const idle = this.#idleQueues[priority];
    return idle.pop() ?? new CudaQueue(this.context, priority, (queue) => idle.push(queue));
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
    this.#uploads.destroy();
    for (const queue of Object.values(this.#idleQueues).flat()) queue.destroy();
    for (const module of this.#modules.splice(0)) this.#destroy("cuModuleUnload", module);
    await Promise.allSettled([this.workers.run(RELEASE_CONTEXT, this.gpu.ordinal)]);
    await this.workers.close();
  }

  #tryAllocating(name: DriverFunction, ...args: unknown[]): boolean {
    enter(this.context);
    const status = rawDriver()[name](...args);
    if (status === CUDA_ERROR_OUT_OF_MEMORY) return false;
    check(name, status);
    return true;
  }

  // Unchecked, so that cleaning up after a fault does not hide the fault.
  #destroy(name: DriverFunction, handle: number): void {
    rawDriver().cuCtxSetCurrent(this.context);
    rawDriver()[name](handle);
  }
}
