import type { UploadLink } from "../backend.js";
import { call, enter, get } from "./checked.js";
import { CU_EVENT_DISABLE_TIMING, rawDriver } from "./raw.js";

interface Slot {
  readonly address: number;
  readonly event: number;
  onArrival?: () => void;
}

/**
 * Lets a worker thread feed a GPU by itself, from a ring of pinned slots: it fills one while the
 * others are being copied. Its calls block.
 */
export class Uploader implements Disposable {
  readonly #slots: Slot[];

  constructor(
    private readonly link: UploadLink,
    addresses: readonly number[],
  ) {
    enter(link.context);
    this.#slots = addresses.map((address) => ({
      address,
      event: get("cuEventCreate", CU_EVENT_DISABLE_TIMING),
    }));
  }

  /** The address of the slot to fill next, once its last copy has arrived. */
  takeSlot(): number {
    const slot = this.#slots[0] as Slot;
    this.#finish(slot);
    return slot.address;
  }

  /** Starts copying the slot that was taken last. `onArrival` is called by a later call. */
  send(destination: number, byteLength: number, onArrival: () => void): void {
    const slot = this.#slots.shift() as Slot;
    this.#slots.push(slot);
    call("cuMemcpyAsync", destination, slot.address, byteLength, this.link.stream);
    call("cuEventRecord", slot.event, this.link.stream);
    slot.onArrival = onArrival;
  }

  /** Waits for the copies that are under way. */
  flush(): void {
    for (const slot of this.#slots) this.#finish(slot);
  }

  /** Statuses go unchecked, so that cleaning up after a fault does not hide the fault. */
  [Symbol.dispose](): void {
    for (const { event } of this.#slots) {
      rawDriver().cuEventSynchronize(event);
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
