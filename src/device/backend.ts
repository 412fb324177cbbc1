import type { KernelModule } from "./kernels/module.js";
import type { Workers } from "./workers.js";

/**
 * Memory as the system hands it out. Addresses are numbers: user space is far below 2^53. Any of a
 * device's threads may free what another allocated.
 */
export interface SystemMemory {
  /** Undefined when the system has too little. */
  allocate(byteLength: number): number | undefined;
  free(address: number, byteLength: number): void;
}

/** What another process needs to open some memory. */
export type MemoryHandle = { readonly byteLength: number } & (
  | {
      readonly kind: "cuda";
      /** The GPU's UUID, since its number differs between processes. Both are in hex. */
      readonly gpu: string;
      readonly handle: string;
    }
  | {
      readonly kind: "cpu";
      readonly path: string;
      /** The path comes to name another file once the memory is freed. */
      readonly inode: string;
    }
);

/** Device memory that another process can open. */
export interface SharedMemory extends SystemMemory {
  /** A smaller allocation would be opened together with its neighbours. */
  readonly granularity: number;
  describe(address: number, byteLength: number): MemoryHandle;
}

/** The shape of the lanes that kernels run on; see kernels/lanes.h. */
export interface Geometry {
  readonly warpSize: number;
  readonly blockSize: number;
  /** How many blocks keep the whole device busy. */
  readonly parallelBlocks: number;
}

/** A kernel's address on the device that loaded it. */
export type KernelHandle = number;

/** An address or an unsigned integer, or else the bytes of any other value. */
export type RawArgument = number | Uint8Array;

export interface Launch {
  readonly blocks: number;
  /** Roughly how many bytes the kernel works through, which tells how many threads it is worth. */
  readonly bytes?: number;
}

/** A point in a queue. It is valid until the queue has reported reaching it. */
export type Mark = number;

/**
 * Runs work in order. A call that returns a promise is running on the host, and the caller submits
 * nothing more until it settles.
 */
export interface Queue {
  copy(destination: number, source: number, byteLength: number): Promise<void> | undefined;
  launch(
    kernel: KernelHandle,
    launch: Launch,
    args: readonly RawArgument[],
  ): Promise<void> | undefined;
  /** `onReached` is called later, once the device has done the work that was submitted before. */
  mark(onReached: (error?: unknown) => void): Mark;
  /** Later work waits for another queue's mark. */
  waitFor(mark: Mark): void;
  /** A GPU's stream, for another library to put work on. */
  lend?(): number;
}

/** An urgent queue's kernels overtake those that are waiting for room on the device. */
export type Priority = "normal" | "urgent";

export type Direction = "upload" | "download";

/** What a worker thread needs to copy to or from a GPU by itself. */
export interface WorkerLink {
  readonly context: number;
  /** All workers share it, so that copies arrive in the order in which they were started. */
  readonly stream: number;
}

/** The interface that each kind of device implements. Everything above it is written once. */
export interface Backend {
  readonly kind: "cpu" | "cuda";
  /** The name that opens it: "cpu" or "cuda:0". */
  readonly id: string;
  readonly model: string;
  readonly memoryBytes: number;
  readonly geometry: Geometry;
  readonly workers: Workers;
  readonly deviceMemory: SystemMemory;
  readonly sharedMemory: SharedMemory;
  /** Its ranges come from `mapPages`. */
  readonly pinnedMemory: SystemMemory;
  readonly hostReachesDevice: boolean;
  readonly kernelsReachPinned: boolean;
  /** Absent if workers read and write the device's memory directly. */
  readonly links?: Record<Direction, WorkerLink>;
  /** Set once a fault has made the device unusable. */
  readonly loss?: Error;

  /** An idle queue if there is one. It counts as idle again once its last mark is reached. */
  queue(priority: Priority): Queue;
  /** Reports at once the marks that have been reached. */
  poll(): void;
  /** Sets `loss` if the device has faulted. */
  probe(): void;
  /** Blocks until the device has done all the work of all threads. */
  drain(): void;
  load<Name extends string>(module: KernelModule<Name>): Promise<Record<Name, KernelHandle>>;
  close(): Promise<void>;
}
