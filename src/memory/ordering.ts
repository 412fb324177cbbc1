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
const MOST_PENDING = 256;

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
    const sharesFailure = new Map<StreamEvent, boolean>();
    for (const [owner, touches] of this.#touches) {
      const uses = (pending.get(owner) ?? []).filter(({ event }) => !event.isDone);
      const isCrowded = uses.length >= MOST_PENDING;
      for (const use of uses) {
        const met = touches.filter((touch) => conflict(touch, use));
        if (met.length === 0 && !isCrowded) continue;
        const needsResult = use.mode !== "read" && met.some(({ mode }) => mode !== "write");
        sharesFailure.set(use.event, needsResult || (sharesFailure.get(use.event) ?? false));
      }
      if (isCrowded) touches.push({ mode: "write", start: 0, end: Infinity });
      const isKept = (use: Use): boolean => !touches.some((touch) => replaces(touch, use, stream));
      pending.set(owner, uses.filter(isKept));
    }
    for (const [event, shares] of sharesFailure) stream.wait(event, shares);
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

function conflict(later: Touch, earlier: Touch): boolean {
  const overlap = later.start < earlier.end && earlier.start < later.end;
  return overlap && (later.mode !== "read" || earlier.mode !== "read");
}

/** Whether whatever would wait for `earlier` will wait for `later`, which comes after it. */
function replaces(later: Touch, earlier: Use, stream: Stream): boolean {
  if (later.start > earlier.start || later.end < earlier.end) return false;
  return later.mode !== "read" || (earlier.mode === "read" && earlier.event.stream === stream);
}
