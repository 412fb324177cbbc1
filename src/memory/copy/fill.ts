import { requireInteger, UsageError } from "../../base/errors.js";
import { blocksForLanes } from "../../device/grid.js";
import type { Stream } from "../../device/stream.js";
import type { Span } from "../pool/allocation.js";
import { viewOf } from "../pool/views.js";
import type { Runtime } from "../runtime.js";
import { MEMORY_MODULE } from "./kernels.js";

/** A byte, or a short typed array such as `Float32Array.of(1.5)`. */
export type FillValue = number | ArrayBufferView;

export const ZEROS = new Uint8Array(8);

/** The value, repeated to make eight bytes. */
export function patternOf(value: FillValue, byteLength: number): Uint8Array {
  if (!ArrayBuffer.isView(value)) {
    return new Uint8Array(8).fill(requireInteger("a fill value that is no array", value, 0, 255));
  }
  const size = value.byteLength;
  if (8 % size !== 0 || byteLength % size !== 0) {
    throw new UsageError(
      `the fill value has ${size} bytes: it needs 1, 2, 4 or 8, and must divide the buffer's ${byteLength}`,
    );
  }
  return Buffer.alloc(8, new Uint8Array(value.buffer, value.byteOffset, size));
}

export function enqueueFill(runtime: Runtime, stream: Stream, to: Span, pattern: Uint8Array): void {
  const { byteLength } = to;
  if (byteLength === 0) return;
  if (to.isPinned && !runtime.backend.kernelsReachPinned) {
    const { buffer, byteOffset } = viewOf(to, Uint8Array);
    stream.runOnHost([to], async () => Buffer.from(buffer, byteOffset, byteLength).fill(pattern));
    return;
  }
  const blocks = blocksForLanes(runtime.backend.geometry, byteLength / 64);
  const kernel = runtime.kernel(MEMORY_MODULE, "fillRange");
  stream.launch(kernel, { blocks, bytes: byteLength / 16 }, [to, byteLength, pattern]);
}
