import { printable } from "../base/text.js";

/** One line on standard error, which leaves standard output to the data. */
export function note(message: string): void {
  console.error(`colfeed: ${printable(message)}`);
}

/** JSON.stringify leaves some characters as they are that can steer a terminal. */
export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2).split("\n").map(printable).join("\n"));
}

export type Alignment = "left" | "right";

/** Prints cells in aligned columns. They must be printable already. */
export async function printGrid(
  rows: readonly string[][],
  alignments: readonly Alignment[] = [],
): Promise<void> {
  // It takes 40 ms to load, so only the commands that print a grid pay.
  const { default: stringWidth } = await import("string-width");
  const widths = rows.reduce(
    (widest: number[], row) => row.map((cell, at) => Math.max(widest[at] ?? 0, stringWidth(cell))),
    [],
  );
  const padded = (cell: string, at: number): string => {
    const spaces = " ".repeat((widths[at] as number) - stringWidth(cell));
    return alignments[at] === "right" ? spaces + cell : cell + spaces;
  };
  console.log(rows.map((row) => row.map(padded).join("  ").trimEnd()).join("\n"));
}
