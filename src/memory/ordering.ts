// Orders calls that touch the same memory, whichever streams they are on.
import type { Stream, StreamEvent } from "../device/stream.js";
import { Allocation } from "./pool/allocation.js";

/** An allocation, an array's buffer or an open file. */
export type Owner = object;

export interface OwnedRange {
  readonly owner: Owner;
  readonly offset: number;
  readonly byteLength: number;
}

/** To update is to read and write. To wait is to follow all earlier uses, and be none itself. */
export type Mode = "read" | "write" | "update" | "wait";

interface Touch {
  readonly mode: Mode;
  start: number;
  end: number;
  /** Some bytes between the two may be left alone. */
  hasGaps: boolean;
}

interface Use {
  readonly writes: boolean;
  readonly start: number;
  readonly end: number;
  readonly event: StreamEvent;
}

/** The uses of each owner that may not be complete. */
const pending = new WeakMap<Owner, Use[]>();
/** This many are merged into one, so that looking through them stays cheap. */
const MOST_PENDING = 128;

/** The memory of one call, which stays allocated until this is disposed of. */
export class Access implements Disposable {
  readonly held = new DisposableStack();
  readonly #touches = new Map<Owner, Touch[]>();

  add({ owner, offset, byteLength }: OwnedRange, mode: Mode): void {
    this.addRange(owner, offset, offset + byteLength, mode, false);
  }

  /** Ranges with the same owner and mode count as one that spans them. */
  addRange(owner: Owner, start: number, end: number, mode: Mode, hasGaps: boolean): void {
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
      touch.hasGaps = true;
      return;
    }
    touches.push({ mode, start, end, hasGaps });
  }

  /** Makes the stream wait for earlier conflicting uses. It fails if what it reads was not written. */
  waitOn(stream: Stream): void {
    for (const [owner, touches] of this.#touches) {
      const uses = pending.getOrInsert(owner, []);
      if (uses.length >= MOST_PENDING) {
        uses.push(merged(uses.splice(0), stream.sibling()));
        stream.wait((uses[0] as Use).event, false); // No event may outlast every call.
      }
      let kept = 0;
      for (const use of uses) {
        if (!use.event.isDone && !follow(stream, touches, use)) uses[kept++] = use;
      }
      uses.length = kept;
    }
  }

  /** Follows `waitOn`. Later calls are ordered after `event`. */
  endsAt(event: StreamEvent): void {
    for (const [owner, touches] of this.#touches) {
      for (const { mode, start, end } of touches) {
        if (mode === "wait") continue;
        pending.get(owner)?.push({ writes: mode !== "read", start, end, event });
      }
    }
  }

  [Symbol.dispose](): void {
    this.held.dispose();
  }
}

/** A write of everything, which ends with the last of the uses and fails if one of their writes does. */
function merged(uses: readonly Use[], stream: Stream): Use {
  for (const { event, writes } of uses) if (!event.isDone) stream.wait(event, writes);
  return { writes: true, start: 0, end: Infinity, event: stream.record() };
}

/**
 * Waits for `use` if it conflicts. Tells whether later calls can forget it, because one of `touches`
 * now stands for both its order and its outcome.
 */
function follow(stream: Stream, touches: readonly Touch[], use: Use): boolean {
  let isReplaced = false;
  for (let index = 0; index < touches.length; index++) {
    const { mode, start, end, hasGaps } = touches[index] as Touch;
    if (end <= use.start || use.end <= start) continue;
    if (use.writes || mode !== "read") stream.wait(use.event, use.writes && mode !== "write");
    if (mode === "wait" || start > use.start || end < use.end) continue;
    if (mode === "read") isReplaced ||= !use.writes && use.event.stream === stream;
    else isReplaced ||= mode === "update" || !use.writes || !hasGaps;
  }
  return isReplaced;
}
