import { addAbortListener } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { MiB } from "../../base/bytes.js";
import { preferHugePages } from "../../device/host-memory.js";
import { canVanish, guardArray } from "../../memory/copy/host-array.js";
import { ParallelCopy } from "../../memory/copy/parallel.js";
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
const INLINE_BYTES = MiB;
/** What this thread has read since the event loop last had a turn. */
let inlineCost = 0;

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
  #stopping: Disposable | undefined;

  constructor(
    private readonly file: OpenedFile,
    verb: Verb,
    plan: Plan,
    readonly usesCuFile: boolean,
    private readonly stop: Stop,
  ) {
    this.#far = farFileOf(file.fdFor(verb), verb, plan, file.usesCache(verb), file.counters);
    this.#cost = plan.packedBytes + CALL_COST * (plan.runs.offsets.length - 1);
    this.#isInline = !usesCuFile && file.usesCache(verb) && this.#fitsThisTurn();
  }

  /** Whether the packed bytes can go to or from this memory without a window between. */
  reaches(place: Place): boolean {
    if (place.isOrdinary) return this.#far.verb === "read" || !canVanish(place);
    return place.isPinned || !this.#isInline || this.file.runtime.backend.hostReachesDevice;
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
    const { runtime, cuFile, mode } = this.file;
    const errorFor = (outcome: number, offset: number): Error => new CallFailure(outcome, offset);
    let parallel: ParallelCopy;
    if (cuFile && this.usesCuFile) {
      const far = { ...this.#far, cuFile: cuFile.targeting(place as Span) };
      const route = fileRoute(runtime, CUFILE_SHIFT, far, errorFor);
      parallel = new ParallelCopy(runtime, { ...route, reachesDevice: true });
    } else {
      const gate = place.isOrdinary && canVanish(place) ? runtime.gate.memory : undefined;
      if (gate) preferHugePages(place.address, place.byteLength);
      const route = fileRoute(runtime, FILE_SHIFT, { ...this.#far, gate }, errorFor);
      const writers = mode === "a" ? 1 : ((globalThis as any).K?.writers ?? MOST_WRITERS);
      const mostWorkers = this.#far.verb === "write" ? writers : (globalThis as any).K?.readers;
      parallel = new ParallelCopy(runtime, { ...route, mostWorkers });
    }
    // All at once, so that an append does not skip a piece and go on with a later one.
    this.#stopping = addAbortListener(this.stop.signal, () => parallel.cancel());
    this.#parallel = parallel;
    return parallel;
  }
}
