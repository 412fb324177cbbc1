// Chooses who copies ordinary memory: the calling thread, or for large arrays the workers.
import { isSharedArrayBuffer } from "node:util/types";
import { TaskWindow } from "../../base/lifetime.js";
import type { Direction } from "../../device/backend.js";
import { preferHugePages } from "../../device/host-memory.js";
import { canReadOwnMemory } from "../../device/own-memory.js";
import { goneError, type HostRange } from "../handle.js";
import type { Span } from "../pool/allocation.js";
import type { Runtime } from "../runtime.js";
import { ARRAY_SHIFT } from "./array-shift.js";
import { ParallelCopy } from "./parallel.js";
import { PARALLEL_BYTES, workerPieceBytes } from "./plan.js";
import { type Crossing, copyOnThisThread } from "./staging.js";

const ARRAYS_UNDER_WAY = 3;

/** `isPrivate` says that no caller has the arrays yet, and so nobody can free them meanwhile. */
export async function copyOrdinary(
  runtime: Runtime,
  crossings: readonly Crossing[],
  signal: AbortSignal,
  isPrivate = false,
): Promise<void> {
  const isLarge = ({ span }: Crossing): boolean => span.byteLength >= PARALLEL_BYTES;
  if (!crossings.some(isLarge)) return await copyOnThisThread(runtime, crossings, signal);
  const copyLarge = async ({ direction, host, span }: Crossing): Promise<void> => {
    using array = new HostArray(runtime, host, direction, isPrivate);
    await array.copy(span, 0, signal);
  };
  await using window = new TaskWindow(ARRAYS_UNDER_WAY);
  for (const crossing of crossings.filter(isLarge)) await window.add(copyLarge(crossing));
  const small = crossings.filter((crossing) => !isLarge(crossing));
  await window.add(copyOnThisThread(runtime, small, signal));
  await window.finish();
}

/** Whether its owner can free it, by transferring or shrinking it. */
export function canVanish(array: HostRange): boolean {
  return !isSharedArrayBuffer(array.owner);
}

/** Waits for the workers' copy, and opens the gate for them for as long as the array lasts. */
export async function guardArray(
  runtime: Runtime,
  array: HostRange,
  parallel: ParallelCopy,
  copying: Promise<void>,
  needsGate = canVanish(array),
): Promise<void> {
  const cancelIfGone = (): void => void (array.isIntact || parallel.cancel());
  using _tended = needsGate ? runtime.gate.tend(cancelIfGone) : undefined;
  await copying;
  // If the array went away meanwhile, what the workers found at its address means nothing.
  if (!array.isIntact) throw goneError();
}

/** An ordinary array, ranges of which are copied in one direction. */
export class HostArray implements Disposable {
  readonly #isStable: boolean;
  readonly #parallel: ParallelCopy | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly host: HostRange,
    private readonly direction: Direction,
    isPrivate = false,
  ) {
    const isStable = isPrivate || !canVanish(host);
    this.#isStable = isStable;
    if (host.byteLength < PARALLEL_BYTES) return;
    const { address } = host;
    if (direction === "download") preferHugePages(address, host.byteLength);
    else if (!isStable && !canReadOwnMemory()) return;
    this.#parallel = new ParallelCopy(runtime, {
      task: ARRAY_SHIFT,
      far: { address, gate: isStable ? undefined : runtime.gate.memory },
      direction,
      pieceBytes: workerPieceBytes(runtime),
      errorFor: goneError,
    });
  }

  /** `position` is where the span's bytes are in the array. */
  async copy(span: Span, position: number, signal: AbortSignal): Promise<void> {
    const { runtime, host, direction } = this;
    const parallel = this.#parallel;
    const part = host.part(position, span.byteLength);
    if (!parallel)
      return await copyOnThisThread(runtime, [{ direction, host: part, span }], signal);

    const copying = parallel.copy(span, position, signal);
    await guardArray(runtime, host, parallel, copying, direction === "download" && !this.#isStable);
  }

  [Symbol.dispose](): void {
    this.#parallel?.[Symbol.dispose]();
  }
}
