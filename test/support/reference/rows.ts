// Decides which records are the header and the rows, and finds the first fault of structure.
import { isUtf8 } from "node:buffer";
import { givenTypeOf } from "./given.js";
import type { ReferenceFault, ReferenceOptions } from "./options.js";
import {
  type Dialect,
  dialectOf,
  goesOnAfterQuote,
  isEmpty,
  lineAt,
  linesIn,
  type RawRecord,
  recordAt,
  textOf,
} from "./records.js";
import { decode, trim } from "./text.js";

export interface Row {
  readonly fields: readonly string[];
  readonly line: number;
}

type PlacedRecord = RawRecord & Row;

export interface Grid {
  readonly names: string[];
  /** False where the name was generated. */
  readonly isNamed: boolean[];
  /** All as wide as `names`. They end before `laterFault`. */
  readonly rows: Row[];
  readonly skippedRows: number;
  readonly laterFault?: ReferenceFault;
}

/** The records below the skipped lines. */
export function recordsOf(bytes: Uint8Array, options: ReferenceOptions): PlacedRecord[] {
  const dialect = dialectOf(options);
  const text = Buffer.from(bytes)
    .toString("latin1")
    .replace(/^\xef\xbb\xbf/, "");
  const records: PlacedRecord[] = [];
  for (let at = 0, line = 1; at < text.length;) {
    const isSkipped = line <= (options.skipRows ?? 0);
    const record = isSkipped ? lineAt(text, at) : recordAt(text, at, dialect);
    if (!isSkipped) records.push({ ...record, line });
    line += linesIn(text.slice(at, record.end));
    at = record.end;
  }
  return records;
}

export function hasContent({ kind, fields }: RawRecord): boolean {
  return kind !== "comment" && !isEmpty(fields);
}

function faultIn(
  { fields, kind, line: firstLine }: PlacedRecord,
  dialect: Dialect,
  isBinary: readonly boolean[],
): ReferenceFault | undefined {
  const isBad = (text: string): boolean => !isUtf8(Buffer.from(text, "latin1"));
  let line = firstLine;
  if (kind === "comment") {
    return !isBinary[0] && fields.some(isBad) ? { fault: "utf8", line, column: 1 } : undefined;
  }
  for (const [position, field] of fields.entries()) {
    const column = position + 1;
    if (kind === "unclosed" && column === fields.length) return { fault: "unclosed", line, column };
    if (linesIn(field) > 0 && goesOnAfterQuote(field, dialect)) {
      return { fault: "broken", line, column };
    }
    const bad = isBinary[position] ? -1 : field.split(/\r\n|\r|\n/).findIndex(isBad);
    if (bad >= 0) return { fault: "utf8", line: line + bad, column };
    line += linesIn(field);
  }
  return undefined;
}

export function nameOf(field: string, dialect: Dialect): string {
  return decode(textOf(trim(field), dialect)).trim();
}

/** A name that the header has keeps its spelling, even if a generated one would come first. */
function uniqueNames(typed: readonly string[]): string[] {
  const taken = new Set(typed);
  return typed.map((name, position) => {
    if (name !== "" && typed.indexOf(name) === position) return name;
    const stem = name || `column_${position + 1}`;
    let unique = stem;
    for (let number = 2; taken.has(unique); number++) unique = `${stem}_${number}`;
    taken.add(unique);
    return unique;
  });
}

function rowsOf(body: PlacedRecord[], names: string[], options: ReferenceOptions) {
  const { badRows = "error", maxRows = Infinity } = options;
  const dialect = dialectOf(options);
  const isBinary = names.map((name) => givenTypeOf(name, options) === "binary");
  const first = body.findIndex(hasContent);
  const last = body.findLastIndex(hasContent);
  const rows: Row[] = [];
  let skippedRows = 0;
  for (const [index, record] of body.slice(0, last + 1).entries()) {
    if (rows.length === maxRows) break;
    if (index < first) continue;
    const { fields, line } = record;
    const laterFault = faultIn(record, dialect, isBinary);
    if (laterFault) return { rows, skippedRows, laterFault };
    if (record.kind === "comment") continue;
    if (fields.length === 1 && isEmpty(fields)) {
      if (names.length === 1) rows.push({ fields: [""], line });
    } else if (
      fields.length === names.length ||
      (badRows === "pad" && fields.length < names.length)
    ) {
      rows.push({ fields: names.map((_, position) => fields[position] ?? ""), line });
    } else if (badRows !== "skip") {
      return { rows, skippedRows, laterFault: { fault: "ragged", line } as const };
    } else if (hasContent(record)) {
      skippedRows++;
    }
  }
  return { rows, skippedRows };
}

export function gridOf(bytes: Uint8Array, options: ReferenceOptions): Grid | ReferenceFault {
  const { header = true } = options;
  const dialect = dialectOf(options);
  const records = recordsOf(bytes, options);
  const start = records.findIndex(hasContent);
  const top = records[start];
  if (!top) return { fault: "empty", line: 1 };
  const fault = header ? faultIn(top, dialect, []) : undefined;
  if (fault) return fault;
  const typed = top.fields.map((field) => (header ? nameOf(field, dialect) : ""));
  const names = uniqueNames(typed);
  const body = records.slice(header ? start + 1 : start);
  return { names, isNamed: typed.map(Boolean), ...rowsOf(body, names, options) };
}
