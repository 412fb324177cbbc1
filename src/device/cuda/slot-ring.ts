import type { WorkerLink } from "../backend.js";
import { call, enter, get } from "./checked.js";
import { CU_EVENT_DISABLE_TIMING, rawDriver } from "./raw.js";

interface Slot {
  readonly address: number;
  /** Made once the first copy is under way. */
  event?: number;
  onArrival?: () => void;
}

/**
 * Lets a worker thread copy to or from a GPU by itself, through a ring of pinned slots: it works on
 * one while the others are being copied. Its calls block.
 */
export class SlotRing implements Disposable {
  readonly #slots: Slot[];

  constructor(
    private readonly link: WorkerLink,
    addresses: readonly number[],
  ) {
    enter(link.context);
    this.#slots = addresses.map((address) => ({ address }));
  }

  /** The address of the slot to use next, once its last copy has arrived. */
  takeSlot(): number {
    const slot = this.#slots[0] as Slot;
    this.#finish(slot);
    return slot.address;
  }

  /** Starts a copy of the slot that was taken last. `onArrival` is called by a later call. */
  copy(destination: number, source: number, byteLength: number, onArrival: () => void): void {
    const slot = this.#slots.shift() as Slot;
    this.#slots.push(slot);
    call("cuMemcpyAsync", destination, source, byteLength, this.link.stream);
    slot.event ??= get("cuEventCreate", CU_EVENT_DISABLE_TIMING);
    call("cuEventRecord", slot.event, this.link.stream);
    slot.onArrival = onArrival;
  }

  /** Waits for the copies that are under way. */
  flush(): void {
    for (const slot of this.#slots) this.#finish(slot);
  }

  /** Statuses go unchecked, so that cleaning up after a fault does not hide the fault. */
  [Symbol.dispose](): void {
    for (const { event, onArrival } of this.#slots) {
      if (event === undefined) continue;
      if (onArrival) rawDriver().cuEventSynchronize(event);
      rawDriver().cuEventDestroy_v2(event);
    }
  }

  #finish(slot: Slot): void {
    if (!slot.onArrival) return;
    call("cuEventSynchronize", slot.event);
    slot.onArrival();
    slot.onArrival = undefined;
  }
}
