export interface Timing {
  readonly medianMs: number;
  /** The slowest run less the fastest, as a share of the median. */
  readonly spread: number;
}

const WARM_UP_RUNS = 3;

/** Times `work` after a warm-up. What it returns is disposed of outside the timing. */
export async function time(
  runs: number,
  work: () => Promise<Disposable | undefined>,
): Promise<Timing> {
  const samples: number[] = [];
  for (let run = -WARM_UP_RUNS; run < runs; run++) {
    const start = performance.now();
    using _result = await work();
    if (run >= 0) samples.push(performance.now() - start);
  }
  const medianMs = samples.toSorted((a, b) => a - b)[runs >> 1] as number;
  return { medianMs, spread: (Math.max(...samples) - Math.min(...samples)) / medianMs };
}

export function gigabytesPerSecond(bytes: number, { medianMs }: Timing): number {
  return bytes / medianMs / 1e6;
}
