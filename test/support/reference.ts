// A plain CSV reader to check colfeed against, written from docs/csv.md and docs/csv-options.md:
// a character at a time, with regular expressions and BigInt. It shares nothing with the kernels,
// and detects no dialect. Text is held as Latin-1, so that each character is one byte.
import { cellOf, isGiven, readingsOf } from "./reference/columns.js";
import type { Cell, ReferenceFault, ReferenceOptions } from "./reference/options.js";
import { bareOf, dialectOf, linesIn } from "./reference/records.js";
import { type Grid, gridOf, type Row } from "./reference/rows.js";

export { needsDetection } from "./reference/scope.js";
export type { Cell, ReferenceFault, ReferenceOptions };

export interface ReferenceColumn {
  readonly type: string;
  readonly values: Cell[];
}

export interface ReferenceTable {
  readonly columns: ReferenceColumn[];
  readonly skippedRows?: number;
}

/** The positions of the columns to keep, or undefined if an option names one that is not there. */
function keptPositions(
  names: string[],
  { columns, types }: ReferenceOptions,
): number[] | undefined {
  const positions = (columns ?? names).map((column) =>
    typeof column === "number" ? column : names.indexOf(column),
  );
  const typed = typeof types === "object" ? Object.keys(types) : [];
  const areKnown =
    positions.every((position) => position in names) && typed.every((name) => names.includes(name));
  return areKnown ? positions : undefined;
}

function misfitAt({ fields, line }: Row, position: number): ReferenceFault {
  const before = fields.slice(0, position).join(",");
  return { fault: "misfit", line: line + linesIn(before), column: position + 1 };
}

function withoutEmptyLast(columns: ReferenceColumn[], grid: Grid, options: ReferenceOptions) {
  if (options.columns) return columns;
  const last = columns.findLastIndex(
    (_, position) =>
      position === 0 ||
      grid.isNamed[position] ||
      isGiven(grid.names[position] as string, options) ||
      grid.rows.some(({ fields }) => bareOf(fields[position] as string, dialectOf(options)) !== ""),
  );
  return columns.slice(0, last + 1);
}

export function readReference(
  bytes: Uint8Array,
  options: ReferenceOptions = {},
): ReferenceTable | ReferenceFault {
  const grid = gridOf(bytes, options);
  if (!("rows" in grid)) return grid;
  const kept = keptPositions(grid.names, options);
  if (!kept) return { fault: "usage" };

  const dialect = dialectOf(options);
  const sources = grid.names.map((name, position) => ({
    name,
    fields: grid.rows.map(({ fields }) => fields[position] as string),
    isKept: kept.includes(position),
  }));
  const columns = readingsOf(sources, options).map((reading, position) => ({
    type: reading.type,
    values: (sources[position]?.fields ?? []).map((field) =>
      cellOf(field, reading, dialect, options),
    ),
  }));

  // The rows end at the first fault of structure, so a value that does not fit comes before it.
  for (const [index, row] of grid.rows.entries()) {
    const position = columns.findIndex(({ values }) => values[index] === undefined);
    if (position >= 0) return misfitAt(row, position);
  }
  if (grid.laterFault) return grid.laterFault;

  const chosen = kept.map((position) => columns[position] as ReferenceColumn);
  return {
    columns: withoutEmptyLast(chosen, grid, options),
    ...(options.badRows === "skip" && { skippedRows: grid.skippedRows }),
  };
}
