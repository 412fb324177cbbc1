import type { GpuLink } from "../backend.js";
import { call, enter } from "./checked.js";

/** CU_STREAM_PER_THREAD: the driver makes and destroys one for each thread. */
const THREAD_STREAM = 2;

/** Starts a copy from a worker thread, on that thread's own stream. */
export function startCopy(link: GpuLink, to: number, from: number, byteLength: number): void {
  enter(link.context);
  call("cuMemcpyAsync", to, from, byteLength, THREAD_STREAM);
}

/** Blocks the worker until its copies are done. */
export function finishCopies(link: GpuLink): void {
  enter(link.context);
  call("cuStreamSynchronize", THREAD_STREAM);
}
