// Looks at every column of the first rows, which gives the first guesses.
import { KIND } from "./contract.js";
import { CsvError } from "./faults.js";
import { RARELY_HAS_COMMA } from "./inference.js";
import type { Reader } from "./reader.js";
import { bitsOf } from "./tally.js";
import { walk } from "./walk.js";

const FIRST_ROWS = 1024;
const RARE_SHARE = 0.1;
const UNTYPED = KIND.TEXT | KIND.CODE;

export async function survey(reader: Reader): Promise<void> {
  const { context, columns, parts } = reader;
  const { maxRows = FIRST_ROWS, decimal } = context.settings;
  const all = columns.names.map((_, column) => column);
  const counter = (kinds: number): { bits: number[]; counts: Int32Array } => ({
    bits: bitsOf(kinds),
    counts: new Int32Array(all.length),
  });
  const [untyped, numbers, commas] = [
    counter(UNTYPED),
    counter(KIND.NUMBER),
    counter(KIND.NEEDS_COMMA),
  ];

  let rows = 0;
  try {
    const steps = walk(context, parts, { mostRows: Math.min(FIRST_ROWS, maxRows), columns: 1 });
    await reader.forEach(steps, async (step, stream) => {
      rows += step.rows.count;
      using tally = await reader.tally(step, stream, all);
      for (const { bits, counts } of [untyped, numbers, commas]) {
        for (const bit of bits) {
          for (const at of all) counts[at] = (counts[at] as number) + tally.countAt(at, bit);
        }
      }
    });
  } catch (error) {
    // The pass that follows meets it again, unless a value that does not fit comes before it.
    if (!(error instanceof CsvError)) throw error;
  }

  const mayHaveLists = !decimal && parts.some(({ dialect }) => dialect.delimiter === ",");
  for (const column of all) {
    const hasNoTypes = ((columns.kinds[column] as number) & ~(UNTYPED | KIND.NULL_WORD)) === 0;
    const isMostlyText = 2 * (untyped.counts[column] as number) > FIRST_ROWS;
    columns.isPlainText[column] = Number(isMostlyText || (hasNoTypes && rows < FIRST_ROWS));
    const isRare =
      (commas.counts[column] as number) < RARE_SHARE * (numbers.counts[column] as number);
    if (mayHaveLists && isRare) columns.learn(column, RARELY_HAS_COMMA);
  }
  columns.endFirstRows();
}
