// Orders calls that touch the same memory, whichever streams they are on.
import { Scope } from "../base/lifetime.js";
import type { Stream, StreamEvent } from "../device/stream.js";
import { Allocation } from "./pool/allocation.js";

export type Owner = Allocation | ArrayBufferLike;

export interface OwnedRange {
  readonly owner: Owner;
  readonly offset: number;
  readonly byteLength: number;
}

/** What a kernel is given to write to, it may read as well. */
export type Mode = "read" | "write" | "update";

interface Touch {
  readonly mode: Mode;
  start: number;
  end: number;
}

interface Use extends Touch {
  readonly event: StreamEvent;
}

/** The uses of each allocation or array that may not be complete. */
const pending = new WeakMap<Owner, Use[]>();
/** Past this many, the next call waits for them all and stands in for them, so none is slow. */
const MOST_PENDING = 128;

/** The memory of one call, which stays allocated until this is disposed of. */
export class Access implements Disposable {
  readonly held = new Scope();
  readonly #touches = new Map<Owner, Touch[]>();

  add({ owner, offset, byteLength }: OwnedRange, mode: Mode): void {
    this.addRange(owner, offset, offset + byteLength, mode);
  }

  /** Ranges with the same owner and mode count as one that spans them. */
  addRange(owner: Owner, start: number, end: number, mode: Mode): void {
    let touches = this.#touches.get(owner);
    if (!touches) {
      touches = [];
      this.#touches.set(owner, touches);
      if (owner instanceof Allocation) this.held.use(owner.retain());
    }
    for (const touch of touches) {
      if (touch.mode !== mode) continue;
      if (start < touch.start) touch.start = start;
      if (end > touch.end) touch.end = end;
      return;
    }
    touches.push({ mode, start, end });
  }

  /** Makes the stream wait for earlier conflicting uses. It fails if what it reads was not written. */
  waitOn(stream: Stream): void {
    for (const [owner, touches] of this.#touches) {
      const uses = pending.get(owner) ?? [];
      const isCrowded = uses.length >= MOST_PENDING;
      let kept = 0;
      for (const use of uses) {
        if (use.event.isDone) continue;
        const isReplaced = follow(stream, touches, use);
        if (isCrowded) stream.wait(use.event, false);
        else if (!isReplaced) uses[kept++] = use;
      }
      if (isCrowded) touches.push({ mode: "write", start: 0, end: Infinity });
      if (uses.length === 0) pending.set(owner, uses);
      uses.length = kept;
    }
  }

  /** Follows `waitOn`. Later calls are ordered after `event`. */
  endsAt(event: StreamEvent): void {
    for (const [owner, touches] of this.#touches) {
      for (const { mode, start, end } of touches) {
        pending.get(owner)?.push({ mode, start, end, event });
      }
    }
  }

  [Symbol.dispose](): void {
    this.held[Symbol.dispose]();
  }
}

/**
 * Waits for `use` if it conflicts. Tells whether whatever would have to wait for it will now wait
 * for one of `touches` instead.
 */
function follow(stream: Stream, touches: readonly Touch[], use: Use): boolean {
  let isReplaced = false;
  for (let index = 0; index < touches.length; index++) {
    const { mode, start, end } = touches[index] as Touch;
    if (end <= use.start || use.end <= start) continue;
    const [writes, wrote] = [mode !== "read", use.mode !== "read"];
    if (writes || wrote) stream.wait(use.event, wrote && mode !== "write");
    const covers = start <= use.start && use.end <= end;
    isReplaced ||= covers && (writes || (!wrote && use.event.stream === stream));
  }
  return isReplaced;
}
