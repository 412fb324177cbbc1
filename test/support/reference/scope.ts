// Even with its dialect given, colfeed adapts to a few shapes of file that the reference does not know.
import type { ReferenceOptions } from "./options.js";
import { dialectOf } from "./records.js";
import { hasContent, nameOf, recordsOf } from "./rows.js";

/** True for row names, trailing separators, a `sep=` or `#` line and what may be UTF-16. */
export function needsDetection(bytes: Uint8Array, options: ReferenceOptions): boolean {
  const [top, next] = recordsOf(bytes, options).filter(hasContent);
  if (!top) return false;
  if (top.fields[0]?.startsWith("sep=") || top.fields.join().includes("\0")) return true;
  if (options.header === false) return false;
  if (nameOf(top.fields[0] as string, dialectOf(options)).startsWith("#")) return true;
  const lastName = nameOf(top.fields.at(-1) as string, dialectOf(options));
  return lastName === "" || (next !== undefined && next.fields.length !== top.fields.length);
}
