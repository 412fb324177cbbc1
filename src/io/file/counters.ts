export interface FileStats {
  /** Calls that have started. A list of ranges is one, and so are small reads that were batched. */
  readonly requests: number;
  readonly ranges: number;
  /** Those that colfeed made to read, prefetch or write. */
  readonly systemCalls: number;
  readonly bytesRead: number;
  /** Of the bytes read, those in gaps and at the edges of blocks, and those that were read twice. */
  readonly bytesWasted: number;
  readonly bytesWritten: number;
  /** The bytes that went through cuFile, either way. */
  readonly cuFileBytes: number;
  readonly cuFileCalls: number;
  /** Of those calls, the ones that submitted a batch, and the ones that were put on a stream. */
  readonly cuFileBatches: number;
  readonly cuFileStreamCalls: number;
}

const NAMES: readonly (keyof FileStats)[] = [
  ...(["requests", "ranges", "systemCalls", "bytesRead", "bytesWasted", "bytesWritten"] as const),
  ...(["cuFileBytes", "cuFileCalls", "cuFileBatches", "cuFileStreamCalls"] as const),
];

/** A file's stats, in memory that workers share. */
export type Counters = BigInt64Array;

export function newCounters(): Counters {
  return new BigInt64Array(new SharedArrayBuffer(8 * NAMES.length));
}

export function count(counters: Counters, name: keyof FileStats, amount: number): void {
  if (amount > 0) Atomics.add(counters, NAMES.indexOf(name), BigInt(amount));
}

export function statsOf(counters: Counters): FileStats {
  const entries = NAMES.map((name, index) => [name, Number(Atomics.load(counters, index))]);
  return Object.fromEntries(entries);
}
