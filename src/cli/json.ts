import { readFile } from "node:fs/promises";
import { ColfeedError, messageOf } from "../base/errors.js";
import { excerpt } from "../base/text.js";
import { onFile } from "../io/file-errors.js";
import { blaming, type InputFile, wholeOf } from "./input-file.js";

/** What `check` refuses is the file's fault. */
export async function readJson<T>(file: InputFile, check: (json: unknown) => T): Promise<T> {
  const input = await wholeOf(file);
  const bytes =
    typeof input === "string" ? await onFile(file.name, "read", readFile(input)) : input;
  return await blaming(file.name, () => check(parseJson(bytes)));
}

function parseJson(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (cause) {
    const problem = excerpt(messageOf(cause), 200);
    throw new ColfeedError(`it is not JSON in UTF-8: ${problem}`, { cause });
  }
}
