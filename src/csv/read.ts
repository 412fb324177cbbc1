import { type CsvInput, runRead } from "./call.js";
import type { CsvOptions } from "./options.js";
import type { CsvTable } from "./table.js";
import { readWhole } from "./whole.js";

/** Reads CSV into Arrow columns on a device. Each column's type is decided over all of its rows. */
export function readCsv(input: CsvInput, options: CsvOptions = {}): Promise<CsvTable> {
  return runRead(input, options, readWhole);
}
