// Transfers whose packed bytes do not lie in the caller's memory as they are.
import { roundUp } from "../../base/bytes.js";
import { allFinished, deferFailure, unlessAborted } from "../../base/lifetime.js";
import type { PinnedBuffer } from "../../memory/buffer.js";
import { WINDOWS_AT_ONCE, windowBytes } from "../../memory/copy/plan.js";
import type { Runtime } from "../../memory/runtime.js";
import type { Plan } from "./plan.js";
import type { RunCopy } from "./run-copy.js";
import { type Layout, Scatter } from "./scatter.js";
import type { Verb } from "./segments.js";
import type { Stop } from "./stop.js";
import { type Window, windowsOf } from "./window-plan.js";

export interface WindowedTransfer {
  readonly verb: Verb;
  readonly plan: Plan;
  readonly layout: Layout;
  readonly runs: RunCopy;
  /** What the addresses of the packed bytes must be multiples of. */
  readonly alignment: number;
  readonly stop: Stop;
  readonly onCopied: (bytes: number) => void;
}

/** Several windows are under way, so the workers fill some while others cross the link. */
export async function moveByWindows(runtime: Runtime, transfer: WindowedTransfer): Promise<void> {
  const { verb, plan, runs, alignment, stop } = transfer;
  runs.expectWindows();
  using scatter = new Scatter(runtime, verb, plan.parts, transfer.layout, stop);
  let previousWrite: Promise<unknown> = Promise.resolve();

  const allocate = (byteLength: number): PinnedBuffer => {
    try {
      return runtime.allocatePinned(byteLength);
    } catch (error) {
      stop.fail(error); // At once, so that an append does not go on with the next window.
      throw error;
    }
  };

  const move = async (window: Window): Promise<void> => {
    stop.check();
    using buffer = allocate(window.length + alignment - 1);
    const start = roundUp(buffer.address, alignment) - buffer.address;
    const packed = buffer.span.part(start, window.length);
    if (verb === "read") {
      await runs.copy(packed, window.offset);
      await scatter.move(window, packed);
    } else {
      // Windows reach the workers in order, which appending relies on.
      const gathering = scatter.move(window, packed);
      const started = allFinished([gathering, previousWrite]).then(() => ({
        ending: runs.copy(packed, window.offset),
      }));
      previousWrite = deferFailure(started);
      await (await started).ending;
    }
    transfer.onCopied(window.length);
  };

  const windows = windowsOf(plan, windowBytes(runtime));
  await stop.each(windows, WINDOWS_AT_ONCE, (window) =>
    withTurn(runtime, stop, () => move(window)),
  );
}

/** A transfer that is stopped does not wait for the windows of others. */
function withTurn({ windowTurns }: Runtime, stop: Stop, work: () => Promise<void>): Promise<void> {
  if (windowTurns.activeCount + windowTurns.pendingCount < WINDOWS_AT_ONCE)
    return windowTurns(work);
  const { signal } = stop;
  let hasStarted = false;
  const turn = windowTurns(() => {
    hasStarted = true;
    return work();
  });
  return unlessAborted(turn, signal, () => !hasStarted);
}
