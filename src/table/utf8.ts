import { NONE } from "../device/kernels/record.js";
import type { Span } from "../memory/pool/allocation.js";
import { RecordArray } from "../memory/record-array.js";
import type { Runtime } from "../memory/runtime.js";
import { launchJobs, TEXT_JOB } from "./kernels.js";
import type { ColumnChunk } from "./types.js";

export interface BadText<Chunk> {
  readonly chunk: Chunk;
  /** The chunk's first value that is not UTF-8. */
  readonly row: number;
}

/** The chunks with text that is not UTF-8, in order. Their offsets must have been checked. */
export async function findBadText<Chunk extends ColumnChunk<Span>>(
  runtime: Runtime,
  chunks: readonly Chunk[],
): Promise<BadText<Chunk>[]> {
  if (chunks.length === 0) return [];
  const descriptions = chunks.map(({ length, validity, offsets, values }) => ({
    count: length,
    textBytes: values.byteLength,
    badRow: NONE,
    text: values.address,
    offsets: offsets?.address,
    validity: validity?.address,
  }));
  using jobs = RecordArray.of(runtime, TEXT_JOB, descriptions);
  await using stream = runtime.stream();
  const bytes = descriptions.reduce((sum, { textBytes, count }) => sum + textBytes + 4 * count, 0);
  launchJobs(stream, "tableCheckText", jobs, bytes);
  await jobs.fetch(stream);
  return chunks
    .map((chunk, index) => ({ chunk, row: jobs.get(index, TEXT_JOB.at.badRow) }))
    .filter(({ row }) => row !== NONE);
}
