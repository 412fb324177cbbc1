import { formatBytes, GiB, KiB, roundUp } from "../../base/bytes.js";
import { OutOfMemoryError } from "../../base/errors.js";
import { HostRange } from "../handle.js";
import { Span } from "../pool/allocation.js";
import type { Runtime } from "../runtime.js";
import { copyOrdinary } from "./host-array.js";

/** Gives an array for each size. */
export type HostAllocator = (sizes: readonly number[]) => Uint8Array[];

const newArrays: HostAllocator = (sizes) => sizes.map(allocateOnHost);

/**
 * Its arrays are valid until it is next called. New ones for every batch of a long output would cost
 * a page fault for each page, and keep the garbage collector busy.
 */
export function reusedArrays(): HostAllocator {
  let kept: Uint8Array = new Uint8Array();
  return (sizes) => {
    let total = 0;
    const starts = sizes.map((size) => {
      total = roundUp(total, RUN_ALIGNMENT) + size;
      return total - size;
    });
    if (total > LONGEST_RUN_BYTES) return newArrays(sizes);
    // Later batches may be a little larger, and pages that are not touched cost nothing.
    if (total > kept.length) kept = allocateOnHost(Math.ceil(1.25 * total));
    return starts.map((start, index) => kept.subarray(start, start + (sizes[index] as number)));
  };
}

async function downloadSpans(
  runtime: Runtime,
  spans: readonly Span[],
  signal: AbortSignal,
  allocate = newArrays,
): Promise<Uint8Array[]> {
  const arrays = allocate(spans.map(({ byteLength }) => byteLength));
  const crossings = spans.map((span, index) => ({
    direction: "download" as const,
    host: new HostRange(arrays[index] as Uint8Array),
    span,
  }));
  await copyOrdinary(runtime, crossings, signal, true);
  return crossings.map(({ host }) => host.bytes);
}

export async function download(
  runtime: Runtime,
  span: Span,
  signal: AbortSignal,
): Promise<Uint8Array> {
  const [bytes] = await downloadSpans(runtime, [span], signal);
  return bytes as Uint8Array;
}

/** A gap this small before a buffer, such as an unused bitmap, is downloaded to save a copy. */
const largestGapBefore = ({ byteLength }: Span): number => Math.max(4 * KiB, byteLength / 16);
const LONGEST_RUN_BYTES = 2 * GiB;
/** On the host, each buffer must be as well aligned as on the device. */
const RUN_ALIGNMENT = 8;

/** Downloads many buffers in few copies. The results may share their ArrayBuffers. */
export async function downloadAll(
  runtime: Runtime,
  wanted: readonly Span[],
  signal: AbortSignal,
  allocate?: HostAllocator,
): Promise<Map<Span, Uint8Array>> {
  const runs: { members: Span[]; first: Span; start: number; end: number }[] = [];
  for (const span of wanted.toSorted((a, b) => a.address - b.address)) {
    const end = span.offset + span.byteLength;
    const run = runs.at(-1);
    if (
      run?.first.owner === span.owner &&
      span.offset <= run.end + largestGapBefore(span) &&
      end - run.start <= LONGEST_RUN_BYTES
    ) {
      run.members.push(span);
      run.end = Math.max(run.end, end);
    } else {
      const start = span.offset - (span.offset % RUN_ALIGNMENT);
      runs.push({ members: [span], first: span, start, end });
    }
  }

  const spans = runs.map(({ first, start, end }) => new Span(first.owner, start, end - start));
  const arrays = await downloadSpans(runtime, spans, signal, allocate);
  const onHost = new Map<Span, Uint8Array>();
  runs.forEach(({ members, start }, index) => {
    for (const member of members) {
      const at = member.offset - start;
      onHost.set(member, (arrays[index] as Uint8Array).subarray(at, at + member.byteLength));
    }
  });
  return onHost;
}

function allocateOnHost(byteLength: number): Uint8Array {
  try {
    // Every byte is about to be written, and zeroing them would take one thread longer than that.
    return new Uint8Array(Buffer.allocUnsafeSlow(byteLength).buffer);
  } catch (cause) {
    throw new OutOfMemoryError(`out of host memory: ${formatBytes(byteLength)} is needed`, {
      cause,
    });
  }
}
