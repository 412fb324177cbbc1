// Moves the parts of a window between it and the caller's memory.
import { setImmediate } from "node:timers/promises";
import { KiB, MiB } from "../../base/bytes.js";
import { libc } from "../../device/libc.js";
import { CopyList } from "../../memory/copy/copy-list.js";
import { HostArray } from "../../memory/copy/host-array.js";
import { goneError, type HostRange, type Place } from "../../memory/handle.js";
import type { Span } from "../../memory/pool/allocation.js";
import type { Runtime } from "../../memory/runtime.js";
import type { Parts, Window } from "./plan.js";
import type { Verb } from "./segments.js";
import type { Stop } from "./stop.js";

/** Where each range's bytes are: at its offset in the one place, or in a place of its own. */
export interface Layout {
  readonly memory: Place | readonly Place[];
  readonly bufferOffsets: Float64Array;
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
    const { runtime, parts } = this;
    const { memory, bufferOffsets } = this.layout;
    const places = Array.isArray(memory) ? (memory as Place[]) : undefined;
    const windowEnd = window.offset + window.length;
    using list = new CopyList(runtime, window.ranks.length);
    let bytesThisTurn = 0;
    for (const rank of window.ranks) {
      const index = parts.indices[rank] as number;
      const position = parts.positions[rank] as number;
      const start = Math.max(position, window.offset);
      const length = Math.min(position + (parts.lengths[rank] as number), windowEnd) - start;
      const place = (places ? places[index] : memory) as Place;
      const inPlace = (bufferOffsets[index] as number) + (start - position);
      const inWindow = start - window.offset;
      if (!place.isOrdinary) {
        if (this.verb === "read") list.add(place, inPlace, packed, inWindow, length);
        else list.add(packed, inWindow, place, inPlace, length);
      } else if (!places && length >= LARGE_PART_BYTES) {
        this.#array ??= new HostArray(runtime, place, this.verb === "read" ? "download" : "upload");
        await this.#array.copy(packed.part(inWindow, length), inPlace, this.stop.signal);
      } else {
        this.#copyHere(place, inPlace, packed.address + inWindow, length);
        bytesThisTurn += length;
        if (bytesThisTurn < BYTES_PER_TURN) continue;
        await setImmediate();
        this.stop.check();
        bytesThisTurn = 0;
      }
    }
    const stream = runtime.stream();
    list.enqueue(stream);
    await stream.synchronize();
  }

  [Symbol.dispose](): void {
    this.#array?.[Symbol.dispose]();
  }

  #copyHere(array: HostRange, at: number, address: number, length: number): void {
    if (!array.isIntact) throw goneError();
    if (this.verb === "read") libc().memcpy(array.address + at, address, length);
    else libc().memcpy(address, array.address + at, length);
  }
}
