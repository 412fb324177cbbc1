// Finds the fields and records of one window.
import { roundUp } from "../base/bytes.js";
import { blocksForLanes } from "../device/grid.js";
import { NONE } from "../device/kernels/record.js";
import type { Argument, Region, Stream } from "../device/stream.js";
import type { Window } from "../io/windows.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import { MirroredArray } from "../memory/mirror.js";
import { RecordArray } from "../memory/record-array.js";
import type { ReadContext } from "./context.js";
import {
  BAD_ROWS,
  BOUNDS,
  DIALECT,
  SPACES,
  SPAN_BYTES,
  START_BYTES,
  SUMMARY,
  type Summary,
} from "./contract.js";
import { type Settings, type Syntax, WHITESPACE } from "./options.js";
import { MARKS_BYTES_PER_WORD, planScan, WORD_BYTES } from "./plan.js";

/** What the kernels and their messages need to know about a file. */
export interface Format {
  readonly dialect: Uint8Array;
  /** It has no escape character, comments or spaces to drop. */
  readonly isPlain: boolean;
  readonly names: readonly string[];
  /** The number of fields in a row. */
  readonly width: number;
  readonly badRows: number;
  /** A flag for each column, if any may hold bytes that are not UTF-8. */
  readonly isBinary?: Uint8Array;
}

export function formatOf(
  syntax: Syntax,
  names: readonly string[],
  width: number,
  { badRows, typeOfAll, typesByName }: Settings,
): Format {
  const codeOf = (mark: string | null): number => (mark?.length === 1 ? mark.charCodeAt(0) : NONE);
  const skipped = syntax.skipSpaces ? SPACES.SKIPPED : SPACES.KEPT;
  const spaces = syntax.delimiter === WHITESPACE ? SPACES.DELIMIT : skipped;
  const dialect = DIALECT.argument({
    delimiter: codeOf(syntax.delimiter),
    quote: codeOf(syntax.quote),
    escape: codeOf(syntax.escape),
    comment: codeOf(syntax.comment),
    spaces,
  });
  const hasBinary = names.length > 0 && [typeOfAll, ...typesByName.values()].includes("binary");
  const flagOf = (name: string): number =>
    Number((typeOfAll ?? typesByName.get(name)) === "binary");
  return {
    dialect,
    isPlain: spaces === SPACES.KEPT && syntax.escape === null && syntax.comment === null,
    names,
    width,
    badRows: { error: BAD_ROWS.ERROR, pad: BAD_ROWS.PAD, skip: BAD_ROWS.SKIP }[badRows ?? "error"],
    isBinary: hasBinary ? Uint8Array.from(names, flagOf) : undefined,
  };
}

/** A window's index. Its positions count from `text`, where the window lies from `begin` on. */
export interface Index extends Disposable {
  readonly format: Format;
  readonly bytes: DeviceBuffer;
  readonly text: Region;
  readonly begin: number;
  /** The text, its bounds and its dialect: the first arguments of most kernels. */
  readonly window: readonly Argument[];
  readonly marks: DeviceBuffer;
  readonly fieldStarts: DeviceBuffer;
  readonly recordStarts: DeviceBuffer;
  readonly rowsPerBlock: DeviceBuffer;
  readonly summary: Summary;
  /** Keeps all of it until the result is disposed of too. */
  retain(): Disposable;
}

function counted(resource: Disposable): Pick<Index, "retain" | typeof Symbol.dispose> {
  let references = 1;
  const release = (): void => void (--references === 0 && resource[Symbol.dispose]());
  const retain = (): Disposable => {
    references++;
    return { [Symbol.dispose]: release };
  };
  return { retain, [Symbol.dispose]: release };
}

const ONE_BLOCK = { blocks: 1, bytes: 0 };

export async function scanWindow(
  { runtime, kernels }: ReadContext,
  stream: Stream,
  { bytes: shown, isLast }: Window,
  format: Format,
): Promise<Index> {
  using scope = new DisposableStack();
  const { geometry } = runtime.backend;
  const allocate = (byteLength: number): DeviceBuffer => scope.use(runtime.allocate(byteLength));

  // The kernels load aligned words, and need a position before the text for an imagined line end.
  const bytes = scope.use(shown.slice());
  const begin = bytes.address % WORD_BYTES || WORD_BYTES;
  const text = {
    address: bytes.address - begin,
    byteLength: begin + bytes.byteLength,
    retain: () => bytes.retain(),
  };
  // Unless the text ends here, its last byte is only looked ahead to.
  const end = text.byteLength - (isLast ? 0 : 1);
  const window = [text, BOUNDS.argument({ begin, end, isLast: Number(isLast) }), format.dialect];

  using summaries = new RecordArray(runtime, SUMMARY, 1);
  const summary = summaries.onDevice;
  const { spanCount, spanWords, blocks } = planScan(geometry, end);
  const overText = { blocks, bytes: bytes.byteLength };
  const marks = allocate(spanCount * spanWords * MARKS_BYTES_PER_WORD);
  const slots = roundUp(spanCount, geometry.blockSize);
  using spans = runtime.allocate(slots * (SPAN_BYTES + START_BYTES));
  using spanStarts = spans.slice(slots * SPAN_BYTES);
  const mark = format.isPlain ? kernels.csvMarkPlain : kernels.csvMark;
  stream.launch(mark, overText, [...window, spanCount, spanWords, marks, spans]);
  stream.launch(kernels.csvCompose, ONE_BLOCK, [spans, spanCount, spanStarts, summary]);
  await summaries.fetch(stream);
  const { fields, records, lineEnds, hasInvalidByte } = summaries.read(0);

  const fieldStarts = allocate(4 * (fields + 1));
  const recordStarts = allocate(4 * (records + 1));
  const starts = [fieldStarts, recordStarts];
  const indexArgs = [...window, marks, spanStarts, spanCount, spanWords, ...starts, summary];
  stream.launch(kernels.csvIndex, overText, indexArgs);

  const { width, badRows, isBinary } = format;
  const overRecords = { blocks: blocksForLanes(geometry, records), bytes: 16 * records };
  const overFields = { blocks: blocksForLanes(geometry, fields), bytes: bytes.byteLength };
  const rowsPerBlock = allocate(4 * overRecords.blocks);
  const checkArgs = [...window, ...starts, width, badRows, rowsPerBlock, summary];
  stream.launch(kernels.csvCheckRecords, overRecords, checkArgs);
  if (lineEnds > records) {
    stream.launch(kernels.csvCheckQuotes, overFields, [...window, fieldStarts, marks, summary]);
  }
  if (hasInvalidByte) {
    using flags = isBinary && new MirroredArray(runtime.allocateForJobs(width), Uint8Array);
    flags?.host.set(isBinary ?? []);
    flags?.send(stream);
    const args = [text, ...starts, width, flags?.onDevice ?? 0, summary];
    stream.launch(kernels.csvCheckEncoding, overFields, args);
  }
  stream.launch(kernels.csvConclude, ONE_BLOCK, [...window, ...starts, summary]);

  const found = { marks, fieldStarts, recordStarts, rowsPerBlock };
  const index = { format, bytes, text, begin, window, ...found };
  await summaries.fetch(stream);
  return { ...index, summary: summaries.read(0), ...counted(scope.move()) };
}
