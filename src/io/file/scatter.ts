// Moves the parts of a window between it and the caller's memory.
import { setImmediate } from "node:timers/promises";
import { KiB, MiB } from "../../base/bytes.js";
import { libc } from "../../device/libc.js";
import { CopyList } from "../../memory/copy/copy-list.js";
import { HostArray } from "../../memory/copy/host-array.js";
import { goneError, type HostRange, type Place } from "../../memory/handle.js";
import type { Span } from "../../memory/pool/allocation.js";
import type { Runtime } from "../../memory/runtime.js";
import type { Parts } from "./plan.js";
import type { Verb } from "./segments.js";
import type { Stop } from "./stop.js";
import type { Window } from "./window-plan.js";

/** Where each range's bytes are: at its offset in the one place, or in a place of its own. */
export interface Layout {
  readonly memory: Place | readonly Place[];
  readonly bufferOffsets: Float64Array;
}

interface ArrayPart {
  readonly array: HostRange;
  readonly inPlace: number;
  readonly inWindow: number;
  readonly length: number;
}

/** Parts of an ordinary array from this size on are worth the workers' while. */
const LARGE_PART_BYTES = 512 * KiB;
const BYTES_PER_TURN = 8 * MiB;

/** Scatters what was read, or gathers what is to be written. */
export class Scatter implements Disposable {
  #array: HostArray | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly verb: Verb,
    private readonly parts: Parts,
    private readonly layout: Layout,
    private readonly stop: Stop,
  ) {}

  /** `packed` holds the window's bytes. */
  async move(window: Window, packed: Span): Promise<void> {
    this.stop.check();
    using list = new CopyList(this.runtime, window.ranks.length);
    await this.#copyOrdinary(this.#listParts(window, packed, list), packed);
    const stream = this.runtime.stream();
    list.enqueue(stream);
    await stream.synchronize();
  }

  [Symbol.dispose](): void {
    this.#array?.[Symbol.dispose]();
  }

  /** Adds the parts that the device can reach to the list, and returns the others. */
  #listParts({ offset, length: size, ranks }: Window, packed: Span, list: CopyList): ArrayPart[] {
    const { indices, positions, lengths } = this.parts;
    const { memory, bufferOffsets } = this.layout;
    const places = Array.isArray(memory) ? (memory as Place[]) : undefined;
    const reads = this.verb === "read";
    const ordinary: ArrayPart[] = [];
    for (let at = 0; at < ranks.length; at++) {
      const rank = ranks[at] as number;
      const index = indices[rank] as number;
      const start = (positions[rank] as number) - offset;
      const inWindow = Math.max(start, 0);
      const length = Math.min(start + (lengths[rank] as number), size) - inWindow;
      const inPlace = (bufferOffsets[index] as number) + (inWindow - start);
      const place = (places ? places[index] : memory) as Place;
      if (place.isOrdinary) ordinary.push({ array: place, inPlace, inWindow, length });
      else if (reads) list.add(place, inPlace, packed, inWindow, length);
      else list.add(packed, inWindow, place, inPlace, length);
    }
    return ordinary;
  }

  async #copyOrdinary(parts: readonly ArrayPart[], packed: Span): Promise<void> {
    const reads = this.verb === "read";
    let bytesThisTurn = 0;
    for (const { array, inPlace, inWindow, length } of parts) {
      if (length >= LARGE_PART_BYTES && array === this.layout.memory) {
        this.#array ??= new HostArray(this.runtime, array, reads ? "download" : "upload");
        await this.#array.copy(packed.part(inWindow, length), inPlace, this.stop.signal);
        continue;
      }
      if (!array.isIntact) throw goneError();
      if (reads) libc().memcpy(array.address + inPlace, packed.address + inWindow, length);
      else libc().memcpy(packed.address + inWindow, array.address + inPlace, length);
      bytesThisTurn += length;
      if (bytesThisTurn < BYTES_PER_TURN) continue;
      await setImmediate();
      this.stop.check();
      bytesThisTurn = 0;
    }
  }
}
