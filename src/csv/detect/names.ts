import type { FoundTable } from "./table.js";

/** The header's name for each column, or "" where it has none. */
export function typedNames({ grid, titles, headerRows, width, hasRowNames }: FoundTable): string[] {
  const names: string[] = [];
  for (let column = -Number(hasRowNames); names.length < width; column++) {
    let name = headerRows > 0 ? grid.text(titles, column) : "";
    // "# of items" is a name, and so is "#".
    if (column === 0) name = name.replace(/^#+\s*(?!of )(?=[^#\s])/, "");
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
