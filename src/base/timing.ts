export interface Timing {
  readonly medianMs: number;
  /** The slowest run less the fastest, as a share of the median. */
  readonly spread: number;
}

const WARM_UP_RUNS = 3;

export interface TimingOptions {
  readonly warmUpRuns?: number;
  /** Runs before each, outside the timing. */
  readonly prepare?: () => unknown;
}

/** Times `work` after a warm-up. What it returns is disposed of outside the timing. */
export async function time(
  runs: number,
  work: () => unknown,
  { warmUpRuns = WARM_UP_RUNS, prepare }: TimingOptions = {},
): Promise<Timing> {
  const samples: number[] = [];
  for (let run = -warmUpRuns; run < runs; run++) {
    await prepare?.();
    const start = performance.now();
    const result = (await work()) as Partial<Disposable> | undefined;
    if (run >= 0) samples.push(performance.now() - start);
    result?.[Symbol.dispose]?.();
  }
  const medianMs = median(samples);
  return { medianMs, spread: (Math.max(...samples) - Math.min(...samples)) / medianMs };
}

export function median(samples: readonly number[]): number {
  return samples.toSorted((a, b) => a - b)[samples.length >> 1] as number;
}

export function gigabytesPerSecond(bytes: number, { medianMs }: Timing): number {
  return bytes / medianMs / 1e6;
}
