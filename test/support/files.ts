import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** The folder of public test files, which are not part of this repository. */
export const publicData = process.env.COLFEED_PUBLIC_DATA;

/** A folder that is removed when the test ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "colfeed-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function scratchFile(contents, name = "data.csv") {
  const path = join(scratchFolder(), name);
  writeFileSync(path, contents);
  return path;
}

/** A table of about 50 bytes a row, with one column of each common type. */
export function mixedCsv(rows) {
  const row = (i) =>
    `${i},${i / 8},2024-03-${10 + (i % 20)},"say ""${i}"",\nplease",${i % 3 === 0}\n`;
  return `id,share,day,note,flag\n${Array.from({ length: rows }, (_, i) => row(i)).join("")}`;
}
