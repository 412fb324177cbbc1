// A plain CSV reader to check colfeed against: a character at a time, with regular expressions and
// JavaScript's own number parsing. It shares nothing with the kernels.
// Text is held as Latin-1, so that each character is one byte.
import { isUtf8 } from "node:buffer";

export type Cell = string | number | bigint | boolean | null;

export interface RawRecord {
  /** As typed, quotes included. */
  readonly fields: string[];
  /** Where the next record starts. */
  readonly end: number;
  readonly isUnclosed: boolean;
}

/** The record that starts at `start`. */
export function recordAt(text: string, start: number, delimiter = ","): RawRecord {
  const fields: string[] = [];
  for (let at = start; ; at++) {
    const fieldStart = at;
    // A quote right after a closing one opens the field again.
    while (text[at] === '"') {
      at = text.indexOf('"', at + 1) + 1;
      if (at === 0) {
        return { fields: [...fields, text.slice(fieldStart)], end: text.length, isUnclosed: true };
      }
    }
    while (at < text.length && text[at] !== delimiter && text[at] !== "\n" && text[at] !== "\r")
      at++;
    fields.push(text.slice(fieldStart, at));
    if (text[at] === delimiter) continue;
    return { fields, end: at + (text.startsWith("\r\n", at) ? 2 : 1), isUnclosed: false };
  }
}

export function isBlank(fields: readonly string[]): boolean {
  return fields.length === 1 && /^[ \t]*$/.test(fields[0] as string);
}

function isWellQuoted(field: string): boolean {
  return /^".*"$/s.test(field) && !field.slice(1, -1).replaceAll('""', "").includes('"');
}

/** A text value, still as Latin-1. */
export function textOf(field: string): string | null {
  if (field === "") return null;
  return isWellQuoted(field) ? field.slice(1, -1).replaceAll('""', '"') : field;
}

const NULLS = new Set(["", "NA", "N/A", "n/a", "NULL", "null", "#N/A", "<NA>", "\\N"]);

/** What a typed column sees of a field. */
export function bare(field: string): string | null {
  const trim = (text: string): string => text.replace(/^[ \t]+|[ \t]+$/g, "");
  const text = /[ \t"]/.test(field) ? trim(trim(field).replace(/^"(.*)"$/s, "$1")) : field;
  return NULLS.has(text) ? null : text;
}

const WHOLE = /^(-?(0|[1-9]\d*)|\+(0|[1-9]\d{0,6}))$/;
const FRACTION = /^[+-]?(?=.*[.e])((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

function wholeWithin(least: bigint, most: bigint): (text: string) => bigint | undefined {
  return (text) => {
    const value = WHOLE.test(text) ? BigInt(text) : undefined;
    return value !== undefined && value >= least && value <= most ? value : undefined;
  };
}

/** Each gives undefined for text that its type cannot hold. The first that holds a column wins. */
export const PARSERS: Record<string, (text: string) => Cell | undefined> = {
  bool: (text) => (/^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : undefined),
  date32(text) {
    const time = /^\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(text) : Number.NaN;
    return new Date(time).getUTCDate() === Number(text.slice(8)) ? time / 86_400_000 : undefined;
  },
  int64: wholeWithin(-(2n ** 63n), 2n ** 63n - 1n),
  uint64: wholeWithin(0n, 2n ** 64n - 1n),
  float64(text) {
    const value = Number(text);
    if (FRACTION.test(text)) return Number.isFinite(value) ? value : undefined;
    if (WHOLE.test(text)) {
      return Number.isFinite(value) && BigInt(value) === BigInt(text) ? value : undefined;
    }
    if (/^[+-]?nan$/i.test(text)) return Number.NaN;
    if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
    return undefined;
  },
};

export function isWhole(text: string): boolean {
  return WHOLE.test(text);
}

function decode(latin1: string): string {
  return Buffer.from(latin1, "latin1").toString();
}

export interface ReferenceColumn {
  readonly type: string;
  readonly values: Cell[];
}

function columnOf(fields: readonly string[]): ReferenceColumn {
  const texts = fields.map(bare);
  const present = texts.filter((text) => text !== null);
  for (const [type, parse] of Object.entries(PARSERS)) {
    if (present.length === 0 || (type === "float64" && present.every(isWhole))) continue;
    const values = texts.map((text) => (text === null ? null : parse(text)));
    if (!values.includes(undefined)) return { type, values: values as Cell[] };
  }
  return { type: "utf8", values: fields.map(textOf).map((text) => text && decode(text)) };
}

export interface ReferenceFault {
  readonly fault: "empty" | "unclosed" | "broken" | "utf8" | "ragged";
  readonly line: number;
  readonly column?: number;
}

function linesIn(text: string): number {
  return text.match(/\r\n|\r|\n/g)?.length ?? 0;
}

function faultIn({ fields, isUnclosed }: RawRecord, firstLine: number): ReferenceFault | undefined {
  let line = firstLine;
  for (const [index, field] of fields.entries()) {
    const column = index + 1;
    if (isUnclosed && column === fields.length) return { fault: "unclosed", line, column };
    if (linesIn(field) > 0 && !isWellQuoted(field)) return { fault: "broken", line, column };
    const bad = field.split(/\r\n|\r|\n/).findIndex((part) => !isUtf8(Buffer.from(part, "latin1")));
    if (bad >= 0) return { fault: "utf8", line: line + bad, column };
    line += linesIn(field);
  }
  return undefined;
}

export function readReference(
  bytes: Uint8Array,
  delimiter = ",",
): { columns: ReferenceColumn[] } | ReferenceFault {
  const text = Buffer.from(bytes)
    .toString("latin1")
    .replace(/^\xef\xbb\xbf/, "");
  let header: string[] | undefined;
  const rows: string[][] = [];
  for (let at = 0, line = 1; at < text.length; ) {
    const record = recordAt(text, at, delimiter);
    const fault = faultIn(record, line);
    if (fault) return fault;
    if (isBlank(record.fields)) {
      if (header?.length === 1 && rows.length > 0) rows.push([""]);
    } else if (!header) {
      header = record.fields;
    } else if (record.fields.length !== header.length) {
      return { fault: "ragged", line };
    } else {
      rows.push(record.fields);
    }
    line += linesIn(text.slice(at, record.end));
    at = record.end;
  }
  if (!header) return { fault: "empty", line: 1 };
  while (header.length === 1 && rows.at(-1)?.[0] === "") rows.pop();
  return { columns: header.map((_, column) => columnOf(rows.map((row) => row[column] as string))) };
}
