import type { FoundTable } from "./table.js";

/** "# of items" is a name, and so is "#". */
const HASH_PREFIX = /^#+\s*(?!of )(?=[^#\s])/;

/** Whether a # marks the header's line, and is no part of a name, as it is in other names or values. */
export function hasHashPrefix({ grid, titles, headerRows }: FoundTable): boolean {
  if (headerRows === 0 || !HASH_PREFIX.test(grid.text(titles, 0))) return false;
  const others = [...grid.cells(titles).slice(1), grid.cells(titles + headerRows)[0] ?? ""];
  return !others.some((cell) => /^[\s"]*#/.test(cell));
}

/** The header's name for each column, or "" where it has none. */
export function typedNames(table: FoundTable): string[] {
  const { grid, titles, headerRows, width, hasRowNames } = table;
  const names: string[] = [];
  for (let column = -Number(hasRowNames); names.length < width; column++) {
    let name = headerRows > 0 ? grid.text(titles, column) : "";
    if (column === 0 && hasHashPrefix(table)) name = name.replace(HASH_PREFIX, "");
    for (let row = titles + 1; row < titles + headerRows; row++) {
      const part = grid.text(row, column);
      if (!/^-*$/.test(part)) name = `${name} ${part}`.trimStart();
    }
    names.push(name);
  }
  return names;
}

/** Generates the blank names and numbers the repeats. A name as typed never moves. */
export function uniqueNames(typed: readonly string[]): readonly string[] {
  const reserved = new Set(typed);
  if (reserved.size === typed.length && !reserved.has("")) return typed;
  const repeats = new Map<string, number>();
  return typed.map((name, index) => {
    const stem = name || `column_${index + 1}`;
    if (name && !repeats.has(name)) {
      repeats.set(name, 1);
      return name;
    }
    let count = repeats.get(stem) ?? 1;
    let unique = stem;
    while (reserved.has(unique)) unique = `${stem}_${++count}`;
    if (name) repeats.set(name, count);
    reserved.add(unique);
    return unique;
  });
}
