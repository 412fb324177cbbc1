import type { KernelModule } from "./kernels/module.js";
import type { Workers } from "./workers.js";

/** Memory as the system hands it out. Addresses are numbers: user space is far below 2^53. */
export interface Slab {
  readonly address: number;
  readonly byteLength: number;
  free(): void;
}

/** A slab that JavaScript can read and write too. */
export interface HostSlab extends Slab {
  readonly bytes: Uint8Array;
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

export interface Launch {
  readonly blocks: number;
  /** Roughly how many bytes the kernel works through, which tells how many threads it is worth. */
  readonly bytes: number;
}

/**
 * Runs work in order. A call that returns a promise is running on the host, and the caller submits
 * nothing more until it settles.
 */
export interface Queue {
  copy(destination: number, source: number, byteLength: number): Promise<void> | undefined;
  launch(kernel: KernelHandle, launch: Launch, args: readonly number[]): Promise<void> | undefined;
  /** Resolves when the device has done everything that was submitted before this call. */
  reached(): Promise<void>;
  /** Gives the idle queue back. */
  release(): void;
}

/** An urgent queue's kernels overtake those that are waiting for room on the device. */
export type Priority = "normal" | "urgent";

/** What a worker thread needs to copy to a GPU by itself. */
export interface UploadLink {
  readonly context: number;
  /** All workers share it, so that copies arrive in the order in which they were read. */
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
  /** Absent if the device's memory is the host's, which workers write to directly. */
  readonly uploadLink?: UploadLink;

  /** Both return undefined when the system has too little memory. */
  allocate(byteLength: number): Slab | undefined;
  allocatePinned(byteLength: number): HostSlab | undefined;
  takeQueue(priority: Priority): Queue;
  load<Name extends string>(module: KernelModule<Name>): Promise<Record<Name, KernelHandle>>;
  close(): Promise<void>;
}
