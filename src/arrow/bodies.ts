// Brings the bodies of IPC messages to the device.
import { type ByteRange, formatBytes, groupsOf, KiB, MiB } from "../base/bytes.js";
import { TaskWindow } from "../base/lifetime.js";
import type { ReadableSource } from "../io/source.js";
import { copyOrdinary } from "../memory/copy/host-array.js";
import { HostRange } from "../memory/handle.js";
import { type Slot, SMALLER_BATCHES } from "./arrays.js";
import { type Codec, decompress, decompressOn, type Frame, LIMITS } from "./decompress.js";
import { damaged, Fault } from "./faults.js";
import { ALLOCATION_BYTES, allocateAll, type Loading, progressTo } from "./loading.js";

export interface BodySlot extends Slot, ByteRange {
  readonly column: string;
}

export interface Body extends ByteRange {
  readonly codec: Codec | undefined;
  /** The buffers that are needed. */
  readonly slots: readonly BodySlot[];
}

const READS_UNDER_WAY = 3;
const BODY_ALIGNMENT = 8;
/** What is read for the workers at a time, and what one of them makes at a time. */
const COMPRESSED_RUN_BYTES = 8 * MiB;
const TASK_BYTES = 32 * MiB;
/** Up to this much is done before a worker would have started. */
const SMALL_TASK_BYTES = 512 * KiB;
/** Each compressed buffer starts with its size, or with this if it is stored as it is. */
const STORED = -1;
const SIZE_BYTES = 8;

export async function loadBodies(
  source: ReadableSource,
  bodies: readonly Body[],
  loading: Loading,
): Promise<void> {
  const inOrder = bodies.filter(({ slots }) => slots.length > 0).sort(byOffset);
  const advance = progressTo(loading, source.size);
  let reached = 0;
  for (const alike of runsOf(inOrder, isAlike)) {
    const { codec } = alike[0] as Body;
    await using window = new TaskWindow(
      READS_UNDER_WAY + (codec ? loading.runtime.backend.workers.count : 0),
    );
    const start = (run: ByteRange, task: Promise<void>): Promise<void> => {
      const bytes = endOf(run) - reached;
      reached += bytes;
      return window.add(task.then(() => advance(bytes)));
    };
    if (codec) {
      const slots = alike.flatMap((body) => body.slots).sort(byOffset);
      for (const run of runsOf(slots, within(COMPRESSED_RUN_BYTES))) {
        await start(rangeOver(run), loadCompressed(source, codec, run, loading));
      }
    } else {
      for (const run of runsOf(alike, within(ALLOCATION_BYTES)))
        await start(rangeOver(run), loadPlain(source, run, loading));
    }
    await window.finish();
  }
  advance(source.size - reached);
}

const endOf = ({ offset, length }: ByteRange): number => offset + length;
const byOffset = (a: ByteRange, b: ByteRange): number => a.offset - b.offset;
const within =
  (limit: number) =>
  (first: ByteRange, next: ByteRange): boolean =>
    endOf(next) - first.offset <= limit;

/** Bodies that are read as one keep their alignment only if they all have the same. */
function isAlike(first: Body, next: Body): boolean {
  return (
    next.codec === first.codec &&
    (!!next.codec || (next.offset - first.offset) % BODY_ALIGNMENT === 0)
  );
}

function* runsOf<Item>(
  items: readonly Item[],
  joins: (first: Item, next: Item) => boolean,
): Generator<Item[]> {
  for (let first = 0, past = 1; first < items.length; first = past++) {
    while (past < items.length && joins(items[first] as Item, items[past] as Item)) past++;
    yield items.slice(first, past);
  }
}

function rangeOver(run: readonly ByteRange[]): ByteRange {
  const { offset } = run[0] as ByteRange;
  return { offset, length: run.reduce((end, range) => Math.max(end, endOf(range)), 0) - offset };
}

/** The bodies go to the device as they lie in the file, with the metadata between them. */
async function loadPlain(
  source: ReadableSource,
  run: readonly Body[],
  { runtime, scope, signal }: Loading,
): Promise<void> {
  const { offset, length } = rangeOver(run);
  const buffer = scope.use(runtime.allocate(length));
  const { span } = buffer;
  for (const { slots } of run) {
    for (const slot of slots) slot.span = span.part(slot.offset - offset, slot.length);
  }
  await source.read(buffer, offset, signal);
}

async function loadCompressed(
  source: ReadableSource,
  codec: Codec,
  run: readonly BodySlot[],
  loading: Loading,
): Promise<void> {
  const { runtime, signal } = loading;
  const { offset, length } = rangeOver(run);
  if (length > LIMITS[codec].bytes) throw tooLarge(codec, run[0] as BodySlot);
  const bytes = await source.peek(offset, length, signal);
  const framed = run.map((slot) => ({
    slot,
    ...frameOf(codec, slot, bytes.subarray(slot.offset - offset, endOf(slot) - offset)),
  }));
  for (const group of groupsOf(framed, ({ size }) => size, TASK_BYTES)) {
    signal.throwIfAborted();
    const sizes = group.map(({ size }) => size);
    const task = {
      codec,
      input: Buffer.concat(group.map(({ contents }) => contents)),
      frames: group.map(({ contents, size, isStored }) => ({
        length: contents.length,
        size,
        isStored,
      })),
    };
    const isSmall = sizes.reduce((sum, size) => sum + size) <= SMALL_TASK_BYTES;
    const output = await (isSmall ? decompress(task) : decompressOn(runtime.backend.workers, task));
    if (typeof output === "number") throw undecodable(codec, group[output]?.slot as BodySlot);
    const { whole, spans } = allocateAll(loading, sizes);
    for (const [index, { slot }] of group.entries()) slot.span = spans[index];
    await copyOrdinary(
      runtime,
      [{ direction: "upload", host: new HostRange(output), span: whole }],
      signal,
      true,
    );
  }
}

function frameOf(
  codec: Codec,
  slot: BodySlot,
  bytes: Uint8Array,
): Omit<Frame, "length"> & { contents: Uint8Array } {
  const contents = bytes.subarray(SIZE_BYTES);
  if (bytes.length > 0 && bytes.length < SIZE_BYTES) throw undecodable(codec, slot);
  const size =
    bytes.length > 0
      ? Number(new DataView(bytes.buffer, bytes.byteOffset).getBigInt64(0, true))
      : STORED;
  if (size === STORED) return { contents, size: contents.length, isStored: true };
  if (size < 0 || size > LIMITS[codec].ratio * contents.length) throw undecodable(codec, slot);
  if (size + contents.length > LIMITS[codec].bytes) throw tooLarge(codec, slot);
  return { contents, size, isStored: false };
}

function undecodable(codec: Codec, { offset, column }: BodySlot): Fault {
  return damaged(`the ${codec} data at byte ${offset} cannot be decompressed`, column);
}

function tooLarge(codec: Codec, { offset, column }: BodySlot): Fault {
  const limit = formatBytes(LIMITS[codec].bytes);
  return new Fault(
    `the ${codec} data at byte ${offset} needs over ${limit} to decompress: ${SMALLER_BATCHES}`,
    column,
  );
}
