import { KiB } from "../../base/bytes.js";
import { blocksForWarps } from "../../device/grid.js";
import type { Stream } from "../../device/stream.js";
import type { PinnedBuffer } from "../buffer.js";
import type { Span } from "../pool/allocation.js";
import type { Runtime } from "../runtime.js";
import { enqueueDirect } from "./direct.js";
import { MEMORY_MODULE } from "./kernels.js";

/** From this size on, a submission of its own costs a copy little. */
const LARGE_BYTES = 256 * KiB;
/** What one warp copies. */
const PIECE_BYTES = 8 * KiB;
/** As CopyJob in kernels/memory/memory.cu. */
const NUMBERS_PER_JOB = 3;

const NO_JOBS = new Float64Array(0);

/** Independent copies between device or pinned memory. One kernel does all the small ones. */
export class CopyList implements Disposable {
  readonly #alone: [to: Span, from: Span][] = [];
  readonly #largeBytes: number;
  /** The kernel reads the jobs from here, so that copies work when the device is full. */
  #memory: PinnedBuffer | undefined;
  #jobs: Float64Array = NO_JOBS;
  #count = 0;
  #longest = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly capacity: number,
  ) {
    this.#largeBytes = capacity > 1 && runtime.backend.kernelsReachPinned ? LARGE_BYTES : 0;
  }

  add(to: Span, toOffset: number, from: Span, fromOffset: number, byteLength: number): void {
    if (byteLength >= this.#largeBytes) {
      this.#alone.push([to.part(toOffset, byteLength), from.part(fromOffset, byteLength)]);
      return;
    }
    const at = NUMBERS_PER_JOB * this.#count++;
    const jobs = at === 0 ? this.#allocate() : this.#jobs;
    jobs[at] = to.address + toOffset;
    jobs[at + 1] = from.address + fromOffset;
    jobs[at + 2] = byteLength;
    if (byteLength > this.#longest) this.#longest = byteLength;
  }

  /** The caller keeps the memory of both sides allocated until the stream is done. */
  enqueue(stream: Stream): void {
    const { runtime } = this;
    if (this.#memory && this.#longest > 0) {
      runtime.copies.batch++;
      const pieces = Math.ceil(this.#longest / PIECE_BYTES);
      const blocks = blocksForWarps(runtime.backend.geometry, this.#count * pieces);
      stream.launch(
        runtime.kernel(MEMORY_MODULE, "copyRanges"),
        { blocks, bytes: (this.#count * this.#longest) / 8 },
        [this.#memory, this.#count, pieces, PIECE_BYTES],
      );
    }
    for (const [to, from] of this.#alone) enqueueDirect(runtime, stream, to, from);
  }

  [Symbol.dispose](): void {
    this.#memory?.dispose();
  }

  #allocate(): Float64Array {
    this.#memory = this.runtime.allocateForJobs(8 * NUMBERS_PER_JOB * this.capacity);
    this.#jobs = this.#memory.as(Float64Array);
    return this.#jobs;
  }
}
