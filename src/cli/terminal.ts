import Grid from "cli-table3";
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

const NO_BORDERS = Object.fromEntries(
  ["top", "bottom", "left", "right", "mid"].flatMap((side) =>
    ["", "-mid", "-left", "-right"].map((joint) => [side + joint, ""]),
  ),
);

/** Prints cells in aligned columns. They must be printable already. */
export function printGrid(rows: string[][], alignments: Alignment[] = []): void {
  const grid = new Grid({
    chars: { ...NO_BORDERS, middle: "  " },
    style: { "padding-left": 0, "padding-right": 0, border: [] },
    colAligns: alignments,
  });
  grid.push(...rows);
  console.log(grid.toString().replace(/ +$/gm, ""));
}
