import { KiB } from "../../base/bytes.js";
import { blocksForWarps } from "../../device/grid.js";
import type { Stream } from "../../device/stream.js";
import type { Allocation, Span } from "../pool/allocation.js";
import { RecordArray } from "../record-array.js";
import type { Runtime } from "../runtime.js";
import { enqueueDirect } from "./direct.js";
import { COPY_JOB, MEMORY_MODULE } from "./kernels.js";

/** From this size on, a submission of its own costs a copy little. */
const LARGE_BYTES = 512 * KiB;
/** What one warp copies. */
const JOB_BYTES = 8 * KiB;

const { at } = COPY_JOB;

/** Independent copies between device or pinned memory. One kernel does all the small ones. */
export class CopyList {
  /** The destination, source and length of each job. */
  readonly #jobs: number[] = [];
  readonly #alone: [to: Span, from: Span][] = [];
  readonly #owners = new Set<Allocation>();
  #lastTo: Span | undefined;
  #lastFrom: Span | undefined;
  #bytes = 0;

  constructor(private readonly runtime: Runtime) {}

  add(to: Span, toOffset: number, from: Span, fromOffset: number, byteLength: number): void {
    if (byteLength >= LARGE_BYTES || !this.runtime.backend.kernelsReachPinned) {
      this.#alone.push([to.part(toOffset, byteLength), from.part(fromOffset, byteLength)]);
      return;
    }
    if (to !== this.#lastTo) this.#owners.add(to.owner);
    if (from !== this.#lastFrom) this.#owners.add(from.owner);
    this.#lastTo = to;
    this.#lastFrom = from;
    this.#bytes += byteLength;
    for (let done = 0; done < byteLength; done += JOB_BYTES) {
      const length = Math.min(JOB_BYTES, byteLength - done);
      this.#jobs.push(to.address + toOffset + done, from.address + fromOffset + done, length);
    }
  }

  enqueue(stream: Stream): void {
    const { runtime } = this;
    const numbers = this.#jobs;
    if (numbers.length > 0) {
      using jobs = new RecordArray(runtime, COPY_JOB, numbers.length / 3);
      for (let job = 0; job < jobs.length; job++) {
        jobs.setWide(job, at.to, numbers[3 * job] as number);
        jobs.setWide(job, at.from, numbers[3 * job + 1] as number);
        jobs.set(job, at.length, numbers[3 * job + 2] as number);
      }
      runtime.copies.batch++;
      jobs.send(stream);
      const blocks = blocksForWarps(runtime.backend.geometry, jobs.length);
      const kernel = runtime.kernel(MEMORY_MODULE, "copyRanges");
      stream.launch(kernel, { blocks, bytes: this.#bytes / 8 }, [jobs.onDevice, jobs.length]);
      for (const owner of this.#owners) stream.keep(owner.retain());
    }
    for (const [to, from] of this.#alone) enqueueDirect(runtime, stream, to, from);
  }
}
