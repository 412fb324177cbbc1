import type { Memory } from "../../memory/buffer.js";
import type { CallOptions, DeferredCall } from "../../memory/calls.js";
import { orderWrites } from "../../memory/copy/overlap.js";
import type { DeviceStream } from "../../memory/device-stream.js";
import type { OpenedFile } from "./opened.js";
import { BatchedRead, readBatch } from "./read-batch.js";
import { type Read, readAlone } from "./requests.js";

/** Small reads that are made one after another. They start together, in as few calls as can be. */
export class WaitingReads implements DeferredCall {
  readonly #reads: BatchedRead[] = [];
  /** The callers may dispose of their buffers before the calls start. */
  readonly #held = new DisposableStack();

  private constructor(private readonly stream: DeviceStream | undefined) {}

  static join(file: OpenedFile, read: Read, { signal, stream }: CallOptions): Promise<Memory> {
    const { calls } = file.runtime;
    calls.check({ signal, stream });
    const last = calls.deferred;
    const isJoinable = last instanceof WaitingReads && last.stream === stream;
    const waiting = isJoinable ? last : new WaitingReads(stream);
    if (!isJoinable) calls.defer(waiting);

    const batched = new BatchedRead(file, read, signal);
    if (read.place && !read.place.isOrdinary) waiting.#held.use(read.place.retain());
    waiting.#reads.push(batched);
    stream?.unreported.add(batched.call);
    return batched.call;
  }

  start(): void {
    using _held = this.#held;
    this.#startAll(this.#reads);
  }

  #startAll(reads: BatchedRead[]): void {
    // Reads into the same bytes must keep their order.
    if (reads.length > 1 && overlap(reads)) {
      this.#startAll(reads.slice(0, reads.length >> 1));
      this.#startAll(reads.slice(reads.length >> 1));
      return;
    }
    for (const ofFile of Map.groupBy(reads, (read) => read.file).values()) {
      for (const group of Map.groupBy(ofFile, (read) => read.signal).values())
        this.#startGroup(group);
    }
  }

  #startGroup(reads: BatchedRead[]): void {
    const first = reads[0] as BatchedRead;
    const options = { signal: first.signal, stream: this.stream };
    const call =
      reads.length > 1
        ? readBatch(first.file, reads, options)
        : readAlone(first.file, first, options).then((result) => (first.result = result));
    const settle = (error: unknown): void => {
      for (const read of reads) {
        this.stream?.unreported.delete(read.call);
        read.settle(error);
      }
    };
    void call.then(settle, settle);
  }
}

function overlap(reads: readonly Read[]): boolean {
  const addresses = new Float64Array(reads.length);
  const lengths = new Float64Array(reads.length);
  reads.forEach(({ place, length }, index) => {
    addresses[index] = place?.address ?? 0;
    lengths[index] = place ? length : 0;
  });
  return orderWrites(addresses, lengths).clash !== undefined;
}
