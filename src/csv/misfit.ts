// The error for a value that its column's type must refuse.
import type { Stream } from "../device/stream.js";
import type { Columns } from "./columns.js";
import type { ReadContext } from "./context.js";
import { KIND } from "./contract.js";
import { type CsvError, fieldError } from "./faults.js";
import { BOTH_ORDERS, DOUBTFUL_MARKS } from "./inference.js";
import { locateOne } from "./locate.js";
import type { ColumnPlan } from "./readings.js";
import { bitsOf, tallyColumns } from "./tally.js";
import type { Step } from "./walk.js";

const OF_DATE_FORMAT = KIND.SHORT_YEAR | BOTH_ORDERS | KIND.EITHER_ORDER;
const OF_ZONE = KIND.ZONED | KIND.UNZONED;

/** Each of the `suspects` has such a value among the rows. The error is for the first in the file. */
export async function describeMisfit(
  context: ReadContext,
  stream: Stream,
  { origin: { section }, rows }: Step,
  columns: Columns,
  suspects: readonly number[],
): Promise<CsvError> {
  const fieldOf = columns.fieldsIn(section);
  const planOf = (column: number): ColumnPlan => columns.plans[column] as ColumnPlan;
  const readingOf = (column: number): number => planOf(column).reading;
  using all = await tallyColumns(context, stream, rows, suspects, fieldOf, readingOf);
  const { row, column } = suspects
    .flatMap((column, index) =>
      bitsOf(all.kindsAt(index) & planOf(column).refused).map((bit) => ({
        column,
        row: all.firstRowAt(index, bit),
      })),
    )
    .reduce((a, b) => ((a.row - b.row || fieldOf(a.column) - fieldOf(b.column)) <= 0 ? a : b));

  using itsRow = rows.part(row, 1);
  using own = await tallyColumns(context, stream, itsRow, [column], fieldOf, readingOf);
  const cell = { row, column: fieldOf(column) };
  const { line, text } = await locateOne(context, stream, rows, cell);
  const problem = explain(columns, column, own.kindsAt(0));
  return fieldError(section.file, line, section.format, cell.column, `${problem}: ${text}`);
}

function explain(columns: Columns, column: number, kinds: number): string {
  const plan = columns.plans[column] as ColumnPlan;
  const refused = kinds & plan.refused;
  const otherMark = plan.hasDecimalComma ? KIND.NEEDS_POINT : KIND.NEEDS_COMMA;
  const isNumeric = /int|float|decimal/.test(plan.type);
  const option =
    refused & OF_DATE_FORMAT && !isNumeric
      ? "dateFormat"
      : isNumeric && (refused & DOUBTFUL_MARKS || kinds & otherMark)
        ? "decimal"
        : undefined;
  const misfit = `the value does not fit ${plan.type}`;
  if (columns.isGiven(column) && !columns.isSpare(column)) {
    if (option) return `${misfit} as the first rows spell it; give the ${option} option`;
    if (!(refused & OF_ZONE) || refused & KIND.UNFIT) return misfit;
    return `${misfit}, as it has ${refused & KIND.ZONED ? "a" : "no"} zone`;
  }

  const { type } = columns.planner.inferred(columns.kindsWhenFixed(column) | kinds, columns.shown);
  const guess = columns.isSpare(column)
    ? "the value does not fit, as the first rows have none here"
    : `${misfit}, which the first rows suggest`;
  const remedy = `give the type ${type} in the types option`;
  return `${guess}; ${option && type === plan.type ? `give the ${option} option` : remedy}`;
}
