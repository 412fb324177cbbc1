// Counts the kinds of value in some columns, and finds the first of each.
import type { Stream } from "../device/stream.js";
import { RecordArray } from "../memory/record-array.js";
import type { ReadContext } from "./context.js";
import { TALLY_JOB } from "./contract.js";
import { planConversion } from "./plan.js";
import type { Rows } from "./rows.js";

const { at } = TALLY_JOB;

/** The positions of the bits that are set. */
export function bitsOf(kinds: number): number[] {
  const bits: number[] = [];
  for (let left = kinds; left !== 0; left &= left - 1) bits.push(31 - Math.clz32(left & -left));
  return bits;
}

/** The results are by position in the list of columns, and by the position of a kind's bit. */
export interface Tally extends Disposable {
  kindsAt(index: number): number;
  /** Only the first kinds are counted. */
  countAt(index: number, bit: number): number;
  firstRowAt(index: number, bit: number): number;
}

export async function tallyColumns(
  { runtime, kernels, spellings }: ReadContext,
  stream: Stream,
  rows: Rows,
  columns: readonly number[],
  fieldOf: (column: number) => number,
  readingOf: (column: number) => number,
): Promise<Tally> {
  const jobs = new RecordArray(runtime, TALLY_JOB, columns.length);
  try {
    columns.forEach((column, index) => {
      jobs.set(index, at.column, fieldOf(column));
      jobs.set(index, at.reading, readingOf(column));
    });
    const { text, summary } = rows.scanned;
    const { blocks, taskRows } = planConversion(
      runtime.backend.geometry,
      rows.count,
      jobs.length,
      0,
    );
    const bytes = (text.byteLength * rows.count * jobs.length) / summary.fields;
    const args = [...rows.args, spellings, taskRows, jobs.onDevice, jobs.length];
    jobs.send(stream);
    stream.launch(kernels.csvTally, { blocks, bytes }, args);
    await jobs.fetch(stream);
  } catch (error) {
    jobs[Symbol.dispose]();
    throw error;
  }
  return {
    kindsAt: (index) => jobs.get(index, at.kinds),
    countAt: (index, bit) => jobs.get(index, at.counts + bit),
    firstRowAt: (index, bit) => ~jobs.get(index, at.firsts + bit),
    [Symbol.dispose]: () => jobs[Symbol.dispose](),
  };
}
