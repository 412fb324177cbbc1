// Goes through the rows of a read's files, a window at a time.
import { KiB, MiB } from "../base/bytes.js";
import { NONE } from "../device/kernels/record.js";
import type { Stream } from "../device/stream.js";
import { changedError } from "../io/file-errors.js";
import { SequentialSource } from "../io/sequential.js";
import type { ByteSource } from "../io/source.js";
import type { TextInput } from "../io/text-input.js";
import type { ReadContext } from "./context.js";
import { atLine } from "./faults.js";
import type { Layout } from "./layout.js";
import { locateOne, type Sighting } from "./locate.js";
import { chunkBytesFor, defaultChunkBytes, mostBatchRows, SEQUENTIAL_CHUNK_BYTES } from "./plan.js";
import { chooseRows, Rows } from "./rows.js";
import { type Scanned, Scanner, type TextRange } from "./scanner.js";
import { staleError } from "./split/identity.js";

const CHUNKS_AHEAD = 4;

/** One of a read's files, or the range of it that is read. */
export interface Section extends Layout {
  readonly index: number;
  readonly input: TextInput;
}

/** Where some rows are, which is enough to read them again. */
export interface Origin extends TextRange {
  readonly section: Section;
  readonly firstRow: number;
  readonly numRows: number;
}

/** Whoever gets one must dispose of its rows. */
export interface Step {
  readonly origin: Origin;
  readonly rows: Rows;
  /** If it is set, no step follows. */
  readonly isLast?: boolean;
}

export interface Walk {
  readonly mostRows: number;
  /** How many columns will be made of the rows. */
  readonly columns: number;
  readonly chunkBytes?: number;
  /** The position is Infinity once the section is finished. */
  readonly onPosition?: (section: Section, position: number) => void;
  /** How many rows a plan says there are. */
  readonly plannedRows?: number;
  readonly onWindow?: (
    section: Section,
    stream: Stream,
    scanned: Scanned,
    rows: number,
  ) => Promise<void>;
  readonly onBadRows?: (section: Section, count: number, first: Sighting) => void;
  readonly onLastRow?: (section: Section, stream: Stream, rows: Rows) => Promise<void>;
}

/** A fault is thrown after the rows before it, and so in file order. */
export async function* walk(
  context: ReadContext,
  sections: readonly Section[],
  plan: Walk,
): AsyncGenerator<Step, void> {
  let count = 0;
  for (const section of sections) {
    if (count < plan.mostRows) {
      await using open = await section.input.open(context.signal);
      try {
        count += yield* walkSection(
          context,
          section,
          open.source,
          { ...plan, mostRows: plan.mostRows - count },
          section === sections.at(-1),
        );
      } finally {
        // A file that is being written to can look faulty, and then that is the thing to report.
        await open.source.checkUnchanged();
      }
    }
    plan.onPosition?.(section, Number.POSITIVE_INFINITY);
  }
  if (plan.plannedRows !== undefined && count !== Math.min(plan.plannedRows, plan.mostRows)) {
    throw staleError((sections[0] as Section).file, "the part has another number of rows");
  }
}

/** Returns the number of rows. */
async function* walkSection(
  context: ReadContext,
  section: Section,
  source: ByteSource,
  plan: Walk,
  isLastSection: boolean,
): AsyncGenerator<Step, number> {
  const { runtime } = context;
  const memoryLimit = runtime.pools.device.pool.settings.limitBytes;
  const batchRows = mostBatchRows(plan.columns, memoryLimit);
  const chunks = chunksFor(context, section, source, plan);
  const range = { start: section.start, end: section.end ?? source.size, ...chunks };
  // Everything else waits for the scans, which can only run one after another.
  await using stream = runtime.stream("urgent");
  await using scanner = new Scanner(context, source, section.format, range);
  let lastRows: Rows | undefined;
  using _latest = { [Symbol.dispose]: () => lastRows?.[Symbol.dispose]() };
  let count = 0;
  while (!scanner.isDone && count < plan.mostRows) {
    const at = <T>(work: Promise<T>): Promise<T> => atLine(section.file, scanner.place.line, work);
    using scanned = await at(scanner.next(stream));
    const chosen = await at(chooseRows(context, stream, scanned, plan.mostRows - count));
    using rows = chosen.rows;
    if (chosen.badRows > 0 && plan.onBadRows) {
      const first = await at(sightRecord(context, stream, scanned, chosen.firstBadRecord));
      plan.onBadRows(section, chosen.badRows, first);
    }
    const { start, end, fault } = scanned;
    for (let firstRow = 0; firstRow < rows.count; firstRow += batchRows) {
      const some = rows.part(firstRow, batchRows);
      const origin = { section, start, end, firstRow, numRows: some.count };
      const isLast = isLastSection && scanner.isDone && firstRow + batchRows >= rows.count;
      yield { origin, rows: some, isLast };
    }
    if (plan.onWindow && !fault) await at(plan.onWindow(section, stream, scanned, rows.count));
    if (rows.count > 0 && plan.onLastRow) {
      lastRows?.[Symbol.dispose]();
      lastRows = rows.part(0, rows.count);
    }
    count += rows.count;
    if (fault && count < plan.mostRows) throw fault;
    if (!scanner.isDone) plan.onPosition?.(section, end);
  }
  if (lastRows)
    await atLine(
      section.file,
      lastRows.scanned.start.line,
      plan.onLastRow?.(section, stream, lastRows),
    );
  return count;
}

function chunksFor(
  { runtime }: ReadContext,
  { rowBytes, format }: Section,
  source: ByteSource,
  { mostRows, chunkBytes: given }: Walk,
): { chunkBytes: number; chunksAhead: number } {
  const isSequential = source instanceof SequentialSource;
  const forDevice = defaultChunkBytes({
    isGpu: runtime.backend.kind === "cuda",
    isResident: source.resident !== undefined,
    threads: runtime.backend.workers.count,
    memoryLimit: runtime.pools.device.pool.settings.limitBytes,
    fieldBytes: rowBytes / format.width,
  });
  const usual = given ?? Math.min(forDevice, isSequential ? SEQUENTIAL_CHUNK_BYTES : forDevice);
  // Later rows may be far longer, and should not come in a great many chunks.
  const needed = Math.max(chunkBytesFor(mostRows, rowBytes), isSequential ? 64 * KiB : MiB);
  const chunksAhead = Math.min(Math.floor(needed / usual), isSequential ? 1 : CHUNKS_AHEAD);
  return { chunkBytes: Math.min(usual, needed), chunksAhead };
}

async function sightRecord(
  context: ReadContext,
  stream: Stream,
  scanned: Scanned,
  record: number,
): Promise<Sighting> {
  using records = Rows.of(scanned, scanned.recordStarts.slice());
  return await locateOne(context, stream, records, { row: record, column: NONE });
}

export async function rowsAgain(
  context: ReadContext,
  source: ByteSource,
  { section, start, end, firstRow, numRows }: Origin,
): Promise<Rows> {
  const range = { start, end, chunkBytes: end - start.position, chunksAhead: 0 };
  await using stream = context.runtime.stream();
  await using scanner = new Scanner(context, source, section.format, range);
  using scanned = await scanner.next(stream);
  using rows = (await chooseRows(context, stream, scanned, firstRow + numRows)).rows;
  if (rows.count < firstRow + numRows) throw changedError(section.file);
  return rows.part(firstRow, numRows);
}
