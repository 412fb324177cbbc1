import { MiB, roundUp } from "../base/bytes.js";
import type { ProgressOptions } from "../base/progress.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { BUFFER_ALIGNMENT } from "../table/types.js";

/** What the steps that bring buffers to the device have in common. */
export interface Loading extends ProgressOptions {
  readonly runtime: Runtime;
  readonly signal: AbortSignal;
  /** Holds what is loaded until the table has its own references. */
  readonly scope: DisposableStack;
}

/** Buffers share allocations up to this size, so that a part of a table does not hold all of it. */
export const ALLOCATION_BYTES = 256 * MiB;

/** Where buffers of these sizes start when they lie side by side, and then where they end. */
export function startsOf(sizes: readonly number[]): number[] {
  const starts = [0];
  for (const size of sizes)
    starts.push((starts.at(-1) as number) + roundUp(size, BUFFER_ALIGNMENT));
  return starts;
}

/** Buffers of these sizes in one allocation. */
export function allocateAll(
  { runtime, scope }: Pick<Loading, "runtime" | "scope">,
  sizes: readonly number[],
): { whole: Span; spans: Span[] } {
  const starts = startsOf(sizes);
  const whole = scope.use(runtime.allocate(starts.at(-1) as number)).span;
  return { whole, spans: sizes.map((size, index) => whole.part(starts[index] as number, size)) };
}

/** The result takes the bytes of each step as it ends. */
export function progressTo({ onProgress }: Loading, totalBytes: number): (bytes: number) => void {
  let doneBytes = 0;
  return (bytes) => {
    doneBytes += bytes;
    onProgress?.({ doneBytes, totalBytes });
  };
}
