// Carries out one request, once the calls before it are complete.
import { setImmediate } from "node:timers/promises";
import { type ByteRange, KiB, rangesOf, roundUp } from "../../base/bytes.js";
import type { ProgressOptions } from "../../base/progress.js";
import type { Place } from "../../memory/handle.js";
import { count } from "./counters.js";
import { explain } from "./failures.js";
import type { OpenedFile } from "./opened.js";
import { type Plan, type PlanRules, planInOrder, planRuns } from "./plan.js";
import type { Ranges } from "./ranges.js";
import { RunCopy } from "./run-copy.js";
import type { Layout } from "./scatter.js";
import type { Verb } from "./segments.js";
import { Stop } from "./stop.js";
import { moveByWindows } from "./windowed.js";

export interface Request extends ProgressOptions {
  readonly verb: Verb;
  readonly ranges: Ranges;
  readonly memory: Layout["memory"];
}

/** Ranges are planned this many at a time, so the event loop runs, and planning overlaps reading. */
const RANGES_PER_ROUND = 2 ** 17;
const ROUNDS_AT_ONCE = 2;
const GAP_BYTES = 4 * KiB;
/** Without the page cache, each call waits for the disk. */
const UNCACHED_GAP_BYTES = 32 * KiB;

export async function transfer(
  file: OpenedFile,
  request: Request,
  signal: AbortSignal,
): Promise<void> {
  count(file.counters, "requests", 1);
  count(file.counters, "ranges", request.ranges.count);
  const stop = new Stop(signal);
  try {
    await new Transfer(file, request, stop).run();
  } catch (error) {
    signal.throwIfAborted();
    throw await explain(file, request, error);
  } finally {
    stop[Symbol.dispose]();
  }
}

class Transfer {
  readonly #usesCuFile: boolean;
  readonly #rules: PlanRules;
  #doneBytes = 0;

  constructor(
    private readonly file: OpenedFile,
    private readonly request: Request,
    private readonly stop: Stop,
  ) {
    const { verb, ranges, memory } = request;
    this.#usesCuFile = file.prefersCuFile(request);
    const blockBytes = this.#usesCuFile ? 1 : file.blockBytes(verb);
    const usual = blockBytes > 1 ? UNCACHED_GAP_BYTES : GAP_BYTES;
    this.#rules = {
      gapBytes: verb === "read" ? (file.settings.mergeGapBytes ?? usual) : 0,
      blockBytes,
      isPacked: ranges.isPacked && !Array.isArray(memory),
      workers: verb === "read" ? file.runtime.backend.workers.count : 1,
    };
  }

  run(): Promise<void> {
    const rounds = rangesOf(this.request.ranges.count, RANGES_PER_ROUND);
    return this.stop.each(rounds, ROUNDS_AT_ONCE, (round) => this.#round(round));
  }

  async #round({ offset: first, length: size }: ByteRange): Promise<void> {
    const { file, stop } = this;
    const { verb, ranges, memory } = this.request;
    if (first > 0) await setImmediate();
    const ofRound = (all: Float64Array): Float64Array =>
      size === all.length ? all : all.subarray(first, first + size);
    const lengths = ofRound(ranges.lengths);
    const offsets = ofRound(ranges.offsets);
    const plan = this.#usesCuFile
      ? planInOrder(offsets, lengths)
      : planRuns(offsets, lengths, this.#rules);
    if (plan.packedBytes === 0) return;

    using runs = new RunCopy(file, verb, plan, this.#usesCuFile, stop);
    const onCopied = this.#progressOf(plan, lengths);
    const layout = {
      memory: Array.isArray(memory) ? memory.slice(first, first + size) : memory,
      bufferOffsets: ofRound(ranges.bufferOffsets),
    };
    const place = plan.isInOrder ? (memory as Place) : undefined;
    if (place && runs.goesStraightTo(place)) {
      await runs.copy(place.part(layout.bufferOffsets[0] as number, plan.packedBytes), 0, onCopied);
    } else {
      const alignment = this.#rules.blockBytes;
      await moveByWindows(file.runtime, { verb, plan, layout, runs, alignment, stop, onCopied });
    }
    stop.check();
    // Others may be appending too.
    if (file.mode === "a") await file.refreshSize();
    else if (verb === "write") file.noteWrittenUpTo(plan.fileEnd);
    else count(file.counters, "bytesWasted", plan.wastedBytes - this.#unread(plan));
  }

  /** A run that is rounded up can pass the file's end. */
  #unread({ fileEnd }: Plan): number {
    const runEnd = roundUp(fileEnd, this.#rules.blockBytes);
    return Math.max(0, runEnd - Math.max(this.file.size, fileEnd));
  }

  /** Reports a round's packed bytes as their share of the bytes that its ranges ask for. */
  #progressOf({ packedBytes }: Plan, lengths: Float64Array): (bytes: number) => void {
    const { onProgress, ranges } = this.request;
    if (!onProgress) return () => {};
    const wanted = lengths.reduce((sum, length) => sum + length, 0);
    let copied = 0;
    const share = (): number => Math.floor(wanted * (copied / packedBytes));
    return (bytes) => {
      if (this.stop.isStopped) return;
      const before = share();
      copied += bytes;
      this.#doneBytes += share() - before;
      try {
        onProgress({ doneBytes: this.#doneBytes, totalBytes: ranges.totalBytes });
      } catch (error) {
        this.stop.fail(error);
      }
    };
  }
}
