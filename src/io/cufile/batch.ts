import { addressOf } from "../../device/host-memory.js";
import type { Segment, Verb } from "../file/segments.js";
import {
  BATCH_ENTRY,
  BATCH_EVENT,
  CUFILE_BATCH,
  CUFILE_COMPLETE,
  CUFILE_OPCODES,
  checkCuFile,
  cuFile,
} from "./raw.js";
import type { CuFileTarget } from "./tasks.js";
import { tryBatchTurn } from "./turns.js";

/** A worker's cuFile batch, for up to `batchLimit` segments at a time. Its calls block. */
export class Batch implements Disposable {
  readonly #entries: DataView;
  readonly #events: DataView;
  #handle = 0;

  constructor(
    private readonly verb: Verb,
    private readonly target: CuFileTarget,
  ) {
    const structs = (bytes: number): DataView =>
      new DataView(new SharedArrayBuffer(bytes * target.batchLimit));
    this.#entries = structs(BATCH_ENTRY.bytes);
    this.#events = structs(BATCH_EVENT.bytes);
  }

  /** How many bytes of each segment were moved. Undefined if no batch can run now. */
  run(segments: readonly Segment[]): number[] | undefined {
    using turn = tryBatchTurn();
    if (!turn) return undefined;
    if (!this.#handle) {
      const handle: [number] = [0];
      if (cuFile("cuFileBatchIOSetUp")(handle, this.target.batchLimit) !== 0) return undefined;
      this.#handle = handle[0];
    }
    for (const [index, segment] of segments.entries()) this.#setEntry(index, segment);
    const entries = addressOf(new Uint8Array(this.#entries.buffer));
    try {
      checkCuFile("cuFileBatchIOSubmit", this.#handle, segments.length, entries, 0);
      return this.#collect(segments.length);
    } catch (error) {
      cuFile("cuFileBatchIOCancel")(this.#handle); // The memory is about to be given back.
      throw error;
    }
  }

  [Symbol.dispose](): void {
    if (this.#handle) cuFile("cuFileBatchIODestroy")(this.#handle);
  }

  #setEntry(index: number, { offset, length, address }: Segment): void {
    const { handle, registeredBase: base = address } = this.target;
    const set = (field: number, value: number): void =>
      this.#entries.setBigUint64(index * BATCH_ENTRY.bytes + field, BigInt(value), true);
    set(BATCH_ENTRY.mode, CUFILE_BATCH);
    set(BATCH_ENTRY.base, base);
    set(BATCH_ENTRY.offset, offset);
    set(BATCH_ENTRY.baseOffset, address - base);
    set(BATCH_ENTRY.length, length);
    set(BATCH_ENTRY.handle, handle);
    set(BATCH_ENTRY.opcode, CUFILE_OPCODES[this.verb]);
    set(BATCH_ENTRY.cookie, index);
  }

  #collect(submitted: number): number[] {
    const events = this.#events;
    const address = addressOf(new Uint8Array(events.buffer));
    const moved: number[] = Array(submitted).fill(0);
    for (let left = submitted; left > 0;) {
      const count: [number] = [left];
      checkCuFile("cuFileBatchIOGetStatus", this.#handle, left, count, address, 0);
      for (let at = 0; at < count[0] * BATCH_EVENT.bytes; at += BATCH_EVENT.bytes) {
        if (events.getInt32(at + BATCH_EVENT.status, true) !== CUFILE_COMPLETE) continue;
        const result = Number(events.getBigInt64(at + BATCH_EVENT.result, true));
        moved[events.getUint32(at + BATCH_EVENT.cookie, true)] = Math.max(result, 0);
      }
      left -= count[0];
    }
    return moved;
  }
}
