import { formatBytes } from "../base/bytes.js";
import type { Progress } from "../base/progress.js";

export interface ProgressBar extends Disposable {
  update(progress: Progress): void;
}

/** Shown on standard error if that is a terminal, and cleared at the end. */
export async function progressBar(): Promise<ProgressBar | undefined> {
  if (!process.stderr.isTTY) return undefined;
  const { SingleBar } = await import("cli-progress");
  const bar = new SingleBar({
    format: "[{bar}] {percentage}% {size}",
    stream: process.stderr,
    clearOnComplete: true,
    // Otherwise it changes the terminal's settings, which Ctrl-C would leave changed.
    linewrap: true,
  });
  bar.start(1, 0, { size: "" });
  return {
    update({ doneBytes, totalBytes }) {
      const size = Number.isFinite(totalBytes) ? `of ${formatBytes(totalBytes)}` : "of a stream";
      bar.update(doneBytes / totalBytes, { size });
    },
    [Symbol.dispose]: () => bar.stop(),
  };
}
