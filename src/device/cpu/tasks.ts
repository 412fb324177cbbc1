// What the CPU device runs on its workers, or on the calling thread when the work is small.

import type { RawArgument } from "../backend.js";
import { ArgumentSlots } from "../kernels/slots.js";
import { koffi } from "../koffi.js";
import { libc } from "../libc.js";

export interface Blocks {
  readonly kernel: number;
  readonly args: readonly RawArgument[];
  readonly first: number;
  readonly past: number;
  readonly blocks: number;
}

let caller: { entryPoint: ReturnType<typeof koffi.proto>; slots: ArgumentSlots } | undefined;

export function runBlocks({ kernel, args, first, past, blocks }: Blocks): void {
  libc(); // koffi.call crashes on a thread that has not loaded a library.
  caller ??= {
    entryPoint: koffi.proto("void", ["uintptr_t", "uint32_t", "uint32_t", "uint32_t"]),
    slots: new ArgumentSlots(),
  };
  caller.slots.set(args);
  koffi.call(BigInt(kernel), caller.entryPoint, caller.slots.address, first, past, blocks);
}

export interface Copy {
  readonly destination: number;
  readonly source: number;
  readonly byteLength: number;
}

export function copyBytes({ destination, source, byteLength }: Copy): void {
  libc().memcpy(destination, source, byteLength);
}

export const RUN_BLOCKS = { module: import.meta.url, run: runBlocks };
export const COPY_BYTES = { module: import.meta.url, run: copyBytes };
