// One conversion's description and results. They travel in one copy each way, since a copy takes
// as long as converting a small table does.
import { roundUp } from "../base/bytes.js";
import { blocksForWarps } from "../device/grid.js";
import type { RecordValues } from "../device/kernels/record.js";
import { setWide } from "../device/kernels/slots.js";
import type { Argument, Stream } from "../device/stream.js";
import { MirroredArray } from "../memory/mirror.js";
import type { Runtime } from "../memory/runtime.js";
import {
  CHUNK,
  COLUMN_BITS,
  FAULT_BITS,
  JOB,
  LONG_COPY_BYTES,
  LONG_TEXT_BYTES,
  ROWS_MODULE,
  type RowsKernel,
  SEGMENT,
  TASK_ROWS,
} from "./contract.js";
import type { KernelFault } from "./faults.js";
import type { Plan } from "./plan.js";

/** Rows that lie in one record batch and in one batch of rows; see SEGMENT in contract.ts. */
export interface Segment {
  readonly count: number;
  readonly tableRow: number;
  readonly firstChunk: number;
  readonly chunkRow?: number;
  readonly batchRow?: number;
  readonly data?: number;
  readonly dataBytes?: number;
  readonly offsets?: number;
}

/** Tasks differ in cost, so there are more blocks than fit at once and the device balances them. */
export const WAVES = 8;

/** The results start with the fault and the count of long copies. */
const LONG_COPY_COUNT_AT = 2;
const RESULTS_AT = 4;

export class Job implements Disposable {
  /** What the kernels get, as far as it is known. */
  readonly fields: RecordValues<(typeof JOB.fields)[number], (typeof JOB.wideFields)[number]>;
  readonly #mirror: MirroredArray<Uint32Array>;
  readonly #words: Uint32Array;
  readonly #address: number;
  readonly #chunksAt: number;
  readonly #segmentsAt: number;
  readonly #planAt: number;
  #tiles = 0;

  /** There is room for `resultWords` results, which start as zeros. */
  constructor(
    readonly runtime: Runtime,
    readonly plan: Plan,
    room: { readonly batches: number; readonly segments: number; readonly resultWords: number },
  ) {
    const columnCount = plan.slots.length;
    this.#chunksAt = roundUp(RESULTS_AT + room.resultWords, CHUNK.words);
    this.#segmentsAt = this.#chunksAt + room.batches * columnCount * CHUNK.words;
    this.#planAt = this.#segmentsAt + room.segments * SEGMENT.words;
    const pinned = runtime.allocateForJobs(4 * (this.#planAt + plan.words.length));
    this.#mirror = new MirroredArray(pinned, Uint32Array);
    this.#address = this.#mirror.onDevice.address;
    this.#words = this.#mirror.host;
    this.#words.set(plan.words, this.#planAt);
    this.#words[0] = this.#words[1] = -1;
    this.fields = {
      isUnsafeRow: Number(plan.format === "unsaferow"),
      columnCount,
      fixedBytes: plan.fixedBytes,
      rowBytes: plan.rowBytes ?? 0,
      tileRows: plan.tileRows,
      bandCount: plan.bandCount,
      segmentCount: 0,
      rowCount: 0,
      bands: this.planAddress(plan.bandsAt),
      items: this.planAddress(0),
      references: this.planAddress(plan.referencesAt),
      referenceCount: plan.references.length,
      rules: this.planAddress(plan.rulesAt),
      chunks: this.#address + 4 * this.#chunksAt,
      segments: this.#address + 4 * this.#segmentsAt,
      fault: this.#address,
      longCopies: 0,
      longCopyCount: this.#address + 4 * LONG_COPY_COUNT_AT,
      positions: 0,
      groups: 0,
      groupCount: 0,
      nullCounts: 0,
      textBytes: 0,
    };
  }

  planAddress(word: number): number {
    return this.#address + 4 * (this.#planAt + word);
  }

  resultAddress(word: number): number {
    return this.#address + 4 * (RESULTS_AT + word);
  }

  /** As of the last `bringBack`. */
  result(word: number): number {
    return this.#words[RESULTS_AT + word] as number;
  }

  get fault(): KernelFault | undefined {
    const [low, high] = [this.#words[0] as number, this.#words[1] as number];
    if (~low === 0 && ~high === 0) return undefined;
    const rowBitsInLow = 32 - COLUMN_BITS - FAULT_BITS;
    const column = ((low >>> FAULT_BITS) % 2 ** COLUMN_BITS) - 1;
    return {
      row: high * 2 ** rowBitsInLow + (low >>> (32 - rowBitsInLow)),
      column: column < 0 ? undefined : column,
      code: low % 2 ** FAULT_BITS,
    };
  }

  /** An absent buffer has the address 0. Chunks are numbered batch by batch. */
  setChunk(index: number, values: number, validity: number, offsets: number): void {
    const at = this.#chunksAt + index * CHUNK.words;
    setWide(this.#words, at + VALUES_AT, values);
    setWide(this.#words, at + VALIDITY_AT, validity);
    if (offsets > 0) setWide(this.#words, at + OFFSETS_AT, offsets);
  }

  setText(index: number, address: number, textBytes: number): void {
    const at = this.#chunksAt + index * CHUNK.words;
    setWide(this.#words, at + VALUES_AT, address);
    this.#words[at + CHUNK.at.textBytes] = textBytes;
  }

  /** They cover the table in order, and none is empty. */
  setSegments(segments: readonly Segment[]): void {
    let [tiles, groups, rows] = [0, 0, 0];
    segments.forEach((segment, index) => {
      const at = this.#segmentsAt + index * SEGMENT.words;
      if (at >= this.#planAt) throw new RangeError("the job has no room for its segments");
      SEGMENT.write(this.#words, at, segment);
      this.#words[at + SEGMENT.at.firstTile] = tiles;
      this.#words[at + SEGMENT.at.firstGroup] = groups;
      tiles += Math.ceil(segment.count / this.plan.tileRows);
      groups += Math.ceil(segment.count / TASK_ROWS);
      rows += segment.count;
    });
    this.#tiles = tiles * this.plan.bandCount;
    this.fields.segmentCount = segments.length;
    this.fields.groupCount = groups;
    this.fields.rowCount = rows;
  }

  /** Nothing may then be set until the stream has passed this point. */
  send(stream: Stream): void {
    this.#mirror.send(stream);
  }

  bringBack(stream: Stream): void {
    this.#mirror.bringBack(stream, 4 * this.#chunksAt);
  }

  /** Launches a kernel that takes the job, and then `more`. */
  launch(
    stream: Stream,
    name: RowsKernel,
    blocks: number,
    bytes: number,
    more: Argument[] = [],
  ): void {
    const job = new Uint32Array(JOB.words);
    JOB.write(job, 0, this.fields);
    const kernel = this.runtime.kernel(ROWS_MODULE, name);
    stream.launch(kernel, { blocks, bytes }, [new Uint8Array(job.buffer), ...more]);
  }

  launchTiles(stream: Stream, name: RowsKernel, bytes: number): void {
    this.launch(stream, name, this.#tiles, bytes);
  }

  /** Surrounds the launch of a kernel that lists the long ones among `textBytes` of strings. */
  withLongCopies(stream: Stream, textBytes: number, launch: () => void): void {
    const mostCopies = Math.floor(textBytes / LONG_TEXT_BYTES);
    if (mostCopies === 0) {
      launch();
      return;
    }
    const list = this.runtime.allocate(mostCopies * LONG_COPY_BYTES);
    stream.keep(list);
    this.fields.longCopies = list.address;
    launch();
    const blocks = blocksForWarps(this.runtime.backend.geometry, mostCopies, WAVES);
    this.launch(stream, "rowsCopyLong", blocks, textBytes);
  }

  [Symbol.dispose](): void {
    this.#mirror.dispose();
  }
}

const { values: VALUES_AT, validity: VALIDITY_AT, offsets: OFFSETS_AT } = CHUNK.at;
