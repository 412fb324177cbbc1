// Spark's stream of UnsafeRows: each follows its size, as four big-endian bytes.
import type { Scope } from "../base/lifetime.js";
import { counted } from "../base/text.js";
import { blocksForWarps } from "../device/grid.js";
import type { Stream } from "../device/stream.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import { enqueueDirect } from "../memory/copy/direct.js";
import { copyOrdinary } from "../memory/copy/host-array.js";
import { windowBytes } from "../memory/copy/plan.js";
import { HostRange } from "../memory/handle.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { FRAMING_PIECE_BYTES, MOST_BATCH_BYTES, ROWS_MODULE } from "./contract.js";
import { RowError, wrongSize } from "./faults.js";
import type { Fetched } from "./first-fault.js";
import type { Plan } from "./plan.js";
import type { RowBatch } from "./rows.js";

export const PREFIX_BYTES = 4;
/** What Spark's driver puts after the last row. */
const END_MARK = -1;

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
      { blocks: blocksForWarps(runtime.backend.geometry, pieces, 8), bytes: data.byteLength },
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
  scope: Scope,
  signal: AbortSignal,
): Promise<Fetched> {
  const batches: RowBatch<Span>[] = [];
  const walk = new Walk(plan, framed.byteLength);
  for await (const positions of findRows(runtime, walk, framed, signal)) {
    const offsets = scope.use(runtime.allocate(positions.byteLength)).span;
    const data = scope.use(runtime.allocate(positions.at(-1) as number)).span;
    const upload = { direction: "upload", host: new HostRange(positions), span: offsets } as const;
    await copyOrdinary(runtime, [upload], signal, true);
    batches.push({ numRows: positions.length - 1, offsets, data });
  }
  const stream = runtime.stream();
  reframe(runtime, stream, batches, framed, false);
  await stream.synchronize();
  return { batches, fault: walk.fault };
}

/**
 * Each batch's offsets, valid until the next are asked for. A size tells where the next one is, so
 * they are followed on the host, a window at a time.
 */
async function* findRows(
  runtime: Runtime,
  walk: Walk,
  framed: Span,
  signal: AbortSignal,
): AsyncGenerator<Uint32Array> {
  using window = runtime.allocateForJobs(Math.min(windowBytes(runtime), framed.byteLength));
  const { buffer, byteOffset } = window.bytes;
  while (!walk.fault && walk.position < framed.byteLength) {
    signal.throwIfAborted();
    const length = Math.min(window.byteLength, framed.byteLength - walk.position);
    const stream = runtime.stream();
    enqueueDirect(runtime, stream, window.span, framed.part(walk.position, length));
    await stream.synchronize();
    const isBatchFull = walk.through(new DataView(buffer, byteOffset, length));
    if (isBatchFull) yield walk.takeBatch();
  }
  const last = walk.takeBatch();
  if (last.length > 1) yield last;
}

class Walk {
  /** Of the next size in the stream. */
  position = 0;
  fault: RowError | undefined;
  #offsets = new Uint32Array(1024);
  #earlierRows = 0;
  #rows = 0;

  constructor(
    private readonly plan: Plan,
    private readonly streamBytes: number,
  ) {}

  /** Follows the sizes in a window that starts at `position`. Tells whether the batch is full. */
  through(window: DataView): boolean {
    const left = this.streamBytes - this.position;
    if (left < PREFIX_BYTES) return this.#stop("the stream ends in the middle of its size");
    const { fixedBytes, rowBytes } = this.plan;
    const offsets = this.#roomFor(Math.ceil(window.byteLength / (PREFIX_BYTES + fixedBytes)));
    let end = offsets[this.#rows] as number;
    let at = 0;
    while (at + PREFIX_BYTES <= window.byteLength) {
      const size = window.getInt32(at);
      const rest = left - at - PREFIX_BYTES;
      if (size === END_MARK) {
        if (rest > 0) return this.#stop("the stream goes on after its end mark, the size -1");
        at += PREFIX_BYTES;
        break;
      }
      if (rowBytes ? size !== rowBytes : size < fixedBytes || size % 8 !== 0) {
        return this.#stop(`${wrongSize(this.plan)}, and the stream says ${size}`);
      }
      if (size > rest) {
        return this.#stop(`the stream ends ${counted(size - rest, "byte")} before the row does`);
      }
      if (end + size > MOST_BATCH_BYTES) {
        this.position += at;
        return true;
      }
      end += size;
      offsets[++this.#rows] = end;
      at += PREFIX_BYTES + size;
    }
    this.position += at;
    return false;
  }

  takeBatch(): Uint32Array {
    const offsets = this.#offsets.subarray(0, this.#rows + 1);
    this.#earlierRows += this.#rows;
    this.#rows = 0;
    return offsets;
  }

  #roomFor(moreRows: number): Uint32Array {
    const needed = this.#rows + moreRows + 1;
    if (needed <= this.#offsets.length) return this.#offsets;
    const grown = new Uint32Array(2 * needed);
    grown.set(this.#offsets);
    this.#offsets = grown;
    return grown;
  }

  #stop(problem: string): false {
    this.fault = new RowError(this.#earlierRows + this.#rows, problem);
    return false;
  }
}
