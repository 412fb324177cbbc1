// Finds the places where the rows are cut into parts.
//
// A cut is where a scan that was stopped at the wanted position leaves off. That is always right
// after a record with a value, so no part ends with empty rows, which the reader would drop.
import type { Stream } from "../../device/stream.js";
import type { ReadContext } from "../context.js";
import type { Place } from "../detect/records.js";
import { chooseRows } from "../rows.js";
import { scanWindow } from "../scan.js";
import type { Scanned } from "../scanner.js";
import type { Section } from "../walk.js";
import { basesOf, type PlanFile, type PlanPart } from "./format.js";

interface Cut extends Place {
  readonly rowsBefore: number;
}

export class Cutter {
  numRows = 0;
  readonly #cuts: Cut[] = [];
  readonly #bases: readonly number[];
  readonly #start: number;
  readonly #end: number;
  #line: number;

  constructor(
    private readonly context: ReadContext,
    private readonly files: readonly PlanFile[],
    private readonly count: number,
  ) {
    const first = files[0] as PlanFile;
    this.#bases = basesOf(files);
    this.#start = first.isSplittable ? first.start : 0;
    this.#end = this.#bases.at(-1) as number;
    this.#line = first.firstLine;
    this.#cuts.push({ position: this.#start, line: this.#line, rowsBefore: 0 });
  }

  /** Takes every window, in order. */
  async add({ index }: Section, stream: Stream, scanned: Scanned, rows: number): Promise<void> {
    const { isSplittable, size } = this.files[index] as PlanFile;
    const base = this.#bases[index] as number;
    let cut = { ...scanned.start, rowsBefore: this.numRows };
    if (isSplittable) {
      // A long record is scanned again only at twice the length, which keeps the time linear.
      for (let tried = 0; this.#wanted < base + scanned.end;) {
        const length = this.#wanted - base - cut.position;
        if (length > 2 * tried) {
          const next = await this.#advance(stream, scanned, cut, length);
          tried = next.position > cut.position ? 0 : length;
          cut = next;
        }
        this.#cuts.push({ ...cut, position: base + cut.position });
      }
    } else {
      // The file goes to the part that has its middle, and the last file to the last part.
      const middle = index === this.files.length - 1 ? this.#end : base + size / 2;
      while (this.#wanted < middle) this.#cuts.push({ ...cut, position: base });
    }
    this.numRows += rows;
    this.#line = scanned.start.line + scanned.summary.linesBeforeStop;
  }

  parts(): PlanPart[] {
    const last = { position: this.#end, line: this.#line, rowsBefore: this.numRows };
    return Array.from({ length: this.count }, (_, index) => {
      const [from, to] = [this.#cuts[index] ?? last, this.#cuts[index + 1] ?? last];
      const numRows = to.rowsBefore - from.rowsBefore;
      return { start: from.position, end: to.position, firstLine: from.line, numRows };
    });
  }

  /** Where the next cut would be if the parts were of one size. */
  get #wanted(): number {
    const share = this.#cuts.length / this.count;
    if (share === 1) return Number.POSITIVE_INFINITY;
    return this.#start + Math.floor(share * (this.#end - this.#start));
  }

  /** The last place for a cut within `length` bytes of this one. */
  async #advance(stream: Stream, scanned: Scanned, from: Cut, length: number): Promise<Cut> {
    const { context } = this;
    context.signal.throwIfAborted();
    const offset = from.position - scanned.start.position;
    // One more byte tells whether a CR is the whole line end.
    using bytes = scanned.bytes.slice(offset, offset + length + 1);
    const window = { bytes, position: from.position, isLast: false };
    using index = await scanWindow(context, stream, window, scanned.format);
    const end = from.position + index.summary.stop - index.begin;
    const all = Number.POSITIVE_INFINITY;
    using rows = (await chooseRows(context, stream, { ...index, start: from, end }, all)).rows;
    const line = from.line + index.summary.linesBeforeStop;
    return { position: end, line, rowsBefore: from.rowsBefore + rows.count };
  }
}
