import { addAbortListener } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { MiB } from "../../base/bytes.js";
import { preferHugePages } from "../../device/host-memory.js";
import { canVanish, guardArray } from "../../memory/copy/host-array.js";
import { ParallelCopy, type Route } from "../../memory/copy/parallel.js";
import { windowBytes } from "../../memory/copy/plan.js";
import { goneError, type Place } from "../../memory/handle.js";
import type { Span } from "../../memory/pool/allocation.js";
import { CUFILE_SHIFT } from "../cufile/shift.js";
import type { OpenedFile } from "./opened.js";
import { CALL_COST, type Plan } from "./plan.js";
import { fileRoute } from "./route.js";
import { type FarFile, farFileOf, type Verb } from "./segments.js";
import { FILE_SHIFT, tryCached } from "./shift.js";
import type { Stop } from "./stop.js";

/** About what the calling thread reads while the workers would still be waking. */
const INLINE_BYTES = 2 * MiB;
/** What this thread has read since the event loop last had a turn. */
let inlineCost = 0;

const SHORT_READ_WINDOWS = 5;
/** Small pieces fill the first window early, and cost no call of the driver. */
const PIECES_PER_WORKER_FOR_WINDOWS = 4;

/** Writes to one file take turns in the kernel, so a few workers keep it busy. */
const MOST_WRITERS = 3;

/** A call on the file failed. Who knows the ranges turns this into a message. */
export class CallFailure extends Error {
  constructor(
    readonly outcome: number,
    readonly offset: number,
  ) {
    super();
  }
}

/** Copies between a plan's packed bytes and colfeed's memory. */
export class RunCopy implements Disposable {
  /** It is so small that the calling thread tries it first, if it can reach the memory. */
  readonly #isInline: boolean;
  readonly #far: FarFile;
  readonly #cost: number;
  #parallel: ParallelCopy | undefined;
  #fillsWindowsForGpu = false;
  #stopping: Disposable | undefined;

  constructor(
    private readonly file: OpenedFile,
    verb: Verb,
    plan: Plan,
    private readonly usesCuFile: boolean,
    private readonly stop: Stop,
  ) {
    this.#far = farFileOf(file.fdFor(verb), verb, plan, file.usesCache(verb), file.counters);
    this.#cost = plan.packedBytes + CALL_COST * (plan.runs.offsets.length - 1);
    this.#isInline = !usesCuFile && file.usesCache(verb) && this.#fitsThisTurn();
  }

  /** Whether the packed bytes should go to or from this memory without a window between. */
  goesStraightTo(place: Place): boolean {
    const reads = this.#far.verb === "read";
    if (place.isOrdinary) return reads || !canVanish(place);
    if (place.isPinned || !reads || this.usesCuFile) return true;
    const { runtime } = this.file;
    // Workers that wake together and all call the driver hold one another up.
    const isShort = this.#isInline || this.#cost <= windowBytes(runtime) * SHORT_READ_WINDOWS;
    return runtime.backend.hostReachesDevice || !isShort;
  }

  /** Says that the copies will be to or from windows. */
  expectWindows(): void {
    this.#fillsWindowsForGpu =
      this.#far.verb === "read" && !this.file.runtime.backend.hostReachesDevice;
  }

  /** Calls that reach the workers do so in the order in which they were made. */
  async copy(place: Place, position: number, onCopied?: (bytes: number) => void): Promise<void> {
    this.stop.check();
    if (this.#isInline && this.#tryInline(place, position)) {
      onCopied?.(place.byteLength);
      return await nextTurn();
    }
    const parallel = this.#parallel ?? this.#start(place);
    const copying = parallel.copy(place, position, this.stop.signal, onCopied);
    await (place.isOrdinary ? guardArray(this.file.runtime, place, parallel, copying) : copying);
  }

  [Symbol.dispose](): void {
    this.#stopping?.[Symbol.dispose]();
    this.#parallel?.[Symbol.dispose]();
  }

  #fitsThisTurn(): boolean {
    return inlineCost + this.#cost <= (this.file.settings.inlineThreshold ?? INLINE_BYTES);
  }

  #tryInline(place: Place, position: number): boolean {
    if (place.isOrdinary && !place.isIntact) throw goneError();
    if (!this.#fitsThisTurn()) return false;
    if (inlineCost === 0) setImmediate(() => (inlineCost = 0));
    inlineCost += this.#cost;
    return tryCached(this.#far, { position, length: place.byteLength, address: place.address });
  }

  #start(place: Place): ParallelCopy {
    const parallel = new ParallelCopy(this.file.runtime, this.#routeTo(place));
    // All at once, so that an append does not skip a piece and go on with a later one.
    this.#stopping = addAbortListener(this.stop.signal, () => parallel.cancel());
    this.#parallel = parallel;
    return parallel;
  }

  #routeTo(place: Place): Route<unknown> {
    const { runtime, cuFile, mode } = this.file;
    const errorFor = (outcome: number, offset: number): Error => new CallFailure(outcome, offset);
    if (cuFile && this.usesCuFile) {
      const far = { ...this.#far, cuFile: cuFile.targeting(place as Span) };
      return { ...fileRoute(runtime, CUFILE_SHIFT, far, errorFor), reachesDevice: true };
    }
    if (this.#far.verb === "write") {
      const mostWorkers = mode === "a" ? 1 : MOST_WRITERS;
      return { ...fileRoute(runtime, FILE_SHIFT, this.#far, errorFor), mostWorkers };
    }
    if (this.#fillsWindowsForGpu) {
      const pieces = PIECES_PER_WORKER_FOR_WINDOWS;
      return { ...fileRoute(runtime, FILE_SHIFT, this.#far, errorFor, pieces), lingers: true };
    }
    const gate = place.isOrdinary && canVanish(place) ? runtime.gate.memory : undefined;
    if (gate) preferHugePages(place.address, place.byteLength);
    return fileRoute(runtime, FILE_SHIFT, { ...this.#far, gate }, errorFor);
  }
}
