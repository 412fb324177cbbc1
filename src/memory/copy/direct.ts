// Copies between memory that the device can reach: its own, and pinned memory.
import { KiB, roundUp } from "../../base/bytes.js";
import { blocksForWarps, parallelWarps } from "../../device/grid.js";
import type { Stream } from "../../device/stream.js";
import type { Span } from "../pool/allocation.js";
import type { Runtime } from "../runtime.js";
import { MEMORY_MODULE } from "./kernels.js";

const MOST_PIECE_BYTES = 64 * KiB;

/** Copies all of `from` to the front of `to`, with the copy engine or a kernel. */
export function enqueueDirect(runtime: Runtime, stream: Stream, to: Span, from: Span): void {
  const { byteLength } = from;
  if (byteLength === 0) return;
  if (!prefersKernel(runtime, to, from)) {
    runtime.copies.engine++;
    stream.copy(to, from);
    return;
  }
  runtime.copies.kernel++;
  // A load over the link takes microseconds, so each lane gets as few as possible.
  const { geometry } = runtime.backend;
  const share = roundUp(byteLength / parallelWarps(geometry), 8 * geometry.warpSize);
  const pieceBytes = Math.min(share, MOST_PIECE_BYTES);
  const blocks = blocksForWarps(geometry, Math.ceil(byteLength / pieceBytes));
  const kernel = runtime.kernel(MEMORY_MODULE, "copyRange");
  stream.launch(kernel, { blocks, bytes: byteLength }, [to, from, byteLength, pieceBytes]);
}

function prefersKernel({ backend, copyKernelThreshold }: Runtime, to: Span, from: Span): boolean {
  if (to.isPinned !== from.isPinned) return from.byteLength < copyKernelThreshold;
  // The driver would copy between host buffers on the calling thread, after waiting for the stream.
  return to.isPinned && backend.kernelsReachPinned && !backend.hostReachesDevice;
}
