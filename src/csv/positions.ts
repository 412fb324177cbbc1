// Finds the columns that options give by name or by position.
import { UsageError } from "../base/errors.js";
import { noColumnError } from "../table/types.js";

type Finder = (key: string | number) => number;

export function positionFinder(names: readonly string[]): Finder {
  // Most reads look no name up, and there may be 100,000.
  let positions: Map<string, number> | undefined;
  return (key) => {
    positions ??= new Map(names.map((name, at) => [name, at]));
    const position = typeof key === "number" ? key : positions.get(key);
    if (position !== undefined && position in names) return position;
    throw noColumnError(key, names);
  };
}

export function positionsOf(columns: readonly (string | number)[], positionOf: Finder): number[] {
  const positions = columns.map(positionOf);
  if (new Set(positions).size === columns.length) return positions;
  throw new UsageError("columns has a column both by name and by position");
}
