// Spark's stream of UnsafeRows: each follows its size, as four big-endian bytes.
import { blocksForLanes, blocksForWarps } from "../device/grid.js";
import type { Stream } from "../device/stream.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import { MirroredArray } from "../memory/mirror.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { FRAMING_PIECE_BYTES, PREFIX_BYTES, ROWS_MODULE, TRAIL_MARK } from "./contract.js";
import type { Fetched } from "./first-fault.js";
import { WAVES } from "./job.js";
import type { Plan } from "./plan.js";
import type { RowBatch } from "./rows.js";
import { findRows } from "./trails.js";

function framedBytes({ numRows, data }: RowBatch<Span>): number {
  return data.byteLength + PREFIX_BYTES * numRows;
}

function reframe(
  runtime: Runtime,
  stream: Stream,
  batches: readonly RowBatch<Span>[],
  framed: Span,
  isToStream: boolean,
): void {
  let address = framed.address;
  for (const batch of batches) {
    const { numRows, offsets, data } = batch;
    const pieces = Math.ceil(data.byteLength / FRAMING_PIECE_BYTES);
    stream.launch(
      runtime.kernel(ROWS_MODULE, "rowsReframe"),
      { blocks: blocksForWarps(runtime.backend.geometry, pieces, WAVES), bytes: data.byteLength },
      [data, offsets, numRows, data.byteLength, address, Number(isToStream)],
    );
    address += framedBytes(batch);
  }
}

export async function writeSparkStream(
  runtime: Runtime,
  batches: readonly RowBatch<Span>[],
  signal: AbortSignal,
): Promise<DeviceBuffer> {
  using framed = runtime.allocate(batches.reduce((bytes, batch) => bytes + framedBytes(batch), 0));
  const stream = runtime.stream();
  reframe(runtime, stream, batches, framed.span, true);
  await stream.synchronize();
  signal.throwIfAborted();
  return framed.slice();
}

/** The stream starts on a multiple of four bytes. The batches' memory goes to `scope`. */
export async function readSparkStream(
  runtime: Runtime,
  plan: Plan,
  framed: Span,
  scope: DisposableStack,
  signal: AbortSignal,
): Promise<Fetched> {
  const { batches: found, fault } = await findRows(runtime, plan, framed, signal);
  await using stream = runtime.stream();
  const batches: RowBatch<Span>[] = [];
  let address = framed.address;
  for (const { numRows, byteLength, marks } of found) {
    const offsets = scope.use(runtime.allocate(4 * (numRows + 1))).span;
    const batch = { numRows, offsets, data: scope.use(runtime.allocate(byteLength)).span };
    using mirror = new MirroredArray(runtime.allocateForJobs(4 * marks.length), Uint32Array);
    mirror.host.set(marks);
    mirror.send(stream);
    const trails = marks.length / TRAIL_MARK.words - 1;
    stream.launch(
      runtime.kernel(ROWS_MODULE, "rowsPlaceTrails"),
      { blocks: blocksForLanes(runtime.backend.geometry, trails), bytes: byteLength },
      [address, mirror.onDevice, trails, offsets],
    );
    batches.push(batch);
    address += framedBytes(batch);
  }
  reframe(runtime, stream, batches, framed, false);
  await stream.synchronize();
  return { batches, fault };
}
