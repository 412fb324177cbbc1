// Typed arrays over pinned memory. All those of one slab share an ArrayBuffer, which keeps the
// allocations that were viewed through it from being reclaimed as forgotten.
import { UsageError } from "../../base/errors.js";
import { keepMapped, viewPages } from "../../device/host-memory.js";
import { type Allocation, Span } from "./allocation.js";

class SlabView {
  readonly buffer: ArrayBuffer;
  /** By where they start in the slab, each with the end of what was viewed of it. */
  readonly allocations = new Map<number, { allocation: Allocation; end: number }>();

  constructor(
    readonly address: number,
    readonly byteLength: number,
  ) {
    this.buffer = viewPages(address, byteLength);
  }
}

// A view keeps its addresses mapped, so no later slab has them while it lives.
const byAddress = new Map<number, WeakRef<SlabView>>();
const byBuffer = new WeakMap<ArrayBufferLike, SlabView>();
const collected = new FinalizationRegistry<number>((address) => {
  if (!byAddress.get(address)?.deref()) byAddress.delete(address);
});

function liveView(address: number): SlabView | undefined {
  const view = byAddress.get(address)?.deref();
  if (view?.buffer.byteLength !== 0) return view;
  // A byte stream moves the memory to another ArrayBuffer, whose end nobody will hear of.
  keepMapped(address, view.byteLength);
  byAddress.delete(address);
  return undefined;
}

function slabViewOf({ allocator, entry }: Allocation): SlabView {
  const { address, byteLength } = allocator.pool.slabOf(entry);
  let view = liveView(address);
  if (!view) {
    view = new SlabView(address, byteLength);
    byAddress.set(address, new WeakRef(view));
    byBuffer.set(view.buffer, view);
    collected.register(view, address);
  }
  return view;
}

/** It holds no view, or one live buffer would keep all the forgotten ones of its slab. */
function forgetting(slabAddress: number, start: number): () => void {
  return () => liveView(slabAddress)?.allocations.delete(start);
}

/** Call it before slabs are freed that may still have live buffers. */
export function checkViews(): void {
  for (const address of byAddress.keys()) liveView(address);
}

export interface ArrayType<T> {
  new (buffer: ArrayBuffer, byteOffset: number, length: number): T;
  readonly BYTES_PER_ELEMENT: number;
}

export function viewOf<T>(span: Span, Type: ArrayType<T>): T {
  const { owner: allocation, address, byteLength } = span;
  allocation.allocator.requireOpen();
  const size = Type?.BYTES_PER_ELEMENT;
  if (!size) throw new UsageError("expected a typed array's class, such as Float32Array");
  if (address % size !== 0 || byteLength % size !== 0) {
    throw new UsageError(`the buffer's start and length must be multiples of ${size} bytes`);
  }
  const slab = slabViewOf(allocation);
  const start = allocation.address - slab.address;
  const end = Math.max(address + byteLength - slab.address, slab.allocations.get(start)?.end ?? 0);
  slab.allocations.set(start, { allocation, end });
  allocation.onRelease ??= forgetting(slab.address, start);
  return new Type(slab.buffer, address - slab.address, byteLength / size);
}

/** The pinned memory that an array views, if it is not ordinary memory. */
export function pinnedSpanOf(array: ArrayBufferView): Span | undefined {
  const slab = byBuffer.get(array.buffer);
  if (!slab) return undefined;
  const { byteOffset, byteLength } = array;
  const within = (start: number): Span | undefined => {
    const viewed = slab.allocations.get(start);
    if (!viewed || byteOffset < start || byteOffset + byteLength > viewed.end) return undefined;
    return new Span(viewed.allocation, byteOffset - start, byteLength);
  };
  let span = within(byteOffset);
  for (const start of slab.allocations.keys()) {
    if (span) break;
    span = within(start);
  }
  if (span) return span;
  throw new UsageError("the array views pinned memory that was disposed, or past its buffer's end");
}
