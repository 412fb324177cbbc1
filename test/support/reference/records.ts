// Splits text into records and fields, and takes the quotes and escapes off a field.
import type { ReferenceOptions } from "./options.js";
import { literally, trim } from "./text.js";

export interface Dialect {
  /** The characters that end a field. */
  readonly separators: string;
  /** The characters that are dropped before a field. */
  readonly padding: string;
  /** Matches up to the next separator, line end or escape. */
  readonly plainRun: RegExp;
  readonly isWhitespace: boolean;
  readonly quote: string | null;
  readonly escape: string | null;
  readonly comment: string | null;
}

export function dialectOf(options: ReferenceOptions): Dialect {
  const { delimiter = ",", quote = '"', skipSpaces } = options;
  const isWhitespace = delimiter === "whitespace";
  const separators = isWhitespace ? " \t" : delimiter;
  return {
    separators,
    plainRun: new RegExp(`[^\r\n${literally(separators + (options.escape ?? ""))}]*`, "y"),
    padding: isWhitespace ? " \t" : skipSpaces ? " " : "",
    isWhitespace,
    quote,
    escape: options.escape ?? null,
    comment: options.comment ?? null,
  };
}

export interface RawRecord {
  /** As typed, quotes included. A comment is one field. */
  readonly fields: string[];
  /** Where the next record starts. */
  readonly end: number;
  readonly kind: "fields" | "comment" | "unclosed";
}

function endsLine(character: string | undefined): boolean {
  return character === "\n" || character === "\r" || character === undefined;
}

function endsField(character: string | undefined, { separators }: Dialect): boolean {
  return endsLine(character) || separators.includes(character as string);
}

function pastLineEnd(text: string, at: number): number {
  return at + (text.startsWith("\r\n", at) ? 2 : 1);
}

function pastPadding(text: string, start: number, { padding }: Dialect): number {
  let at = start;
  while (padding && at < text.length && padding.includes(text[at] as string)) at++;
  return at;
}

/** One character, or an escape together with what it makes plain. */
function lengthAt(text: string, at: number, dialect: Dialect): number {
  if (dialect.escape === null || text[at] !== dialect.escape || at + 1 === text.length) return 1;
  if (text.startsWith("\r\n", at + 1)) return 3;
  const next = text[at + 1] as string;
  const isSpecial = [dialect.quote, dialect.comment, dialect.escape].includes(next);
  return isSpecial || endsField(next, dialect) ? 2 : 1;
}

/** Undefined if the quote at `start` never closes. */
function pastClosingQuote(text: string, start: number, dialect: Dialect): number | undefined {
  for (let at = start + 1; at < text.length; at += lengthAt(text, at, dialect)) {
    if (text[at] === dialect.quote && text[++at] !== dialect.quote) return at;
  }
  return undefined;
}

function fieldEndFrom(text: string, start: number, dialect: Dialect): number {
  for (let at = start; ; at += lengthAt(text, at, dialect)) {
    dialect.plainRun.lastIndex = at;
    dialect.plainRun.test(text);
    at = dialect.plainRun.lastIndex;
    if (endsField(text[at], dialect)) return at;
  }
}

export function lineAt(text: string, start: number): RawRecord {
  let at = start;
  while (!endsLine(text[at])) at++;
  return { fields: [text.slice(start, at)], end: pastLineEnd(text, at), kind: "comment" };
}

/** The record that starts at `start`. */
export function recordAt(text: string, start: number, dialect: Dialect): RawRecord {
  let at = pastPadding(text, start, dialect);
  if (text[at] === dialect.comment) return lineAt(text, at);
  const fields: string[] = [];
  for (;;) {
    const fieldStart = at;
    const unquoted = text[at] === dialect.quote ? pastClosingQuote(text, at, dialect) : at;
    if (unquoted === undefined) {
      return { fields: [...fields, text.slice(at)], end: text.length, kind: "unclosed" };
    }
    at = fieldEndFrom(text, unquoted, dialect);
    fields.push(text.slice(fieldStart, at));
    if (dialect.isWhitespace) at = pastPadding(text, at, dialect);
    if (endsLine(text[at])) return { fields, end: pastLineEnd(text, at), kind: "fields" };
    if (!dialect.isWhitespace) at = pastPadding(text, at + 1, dialect);
  }
}

export function linesIn(text: string): number {
  return text.match(/\r\n|\r|\n/g)?.length ?? 0;
}

/** A blank line, or a row of bare separators. */
export function isEmpty(fields: readonly string[]): boolean {
  return fields.every((field) => /^[ \t]*$/.test(field));
}

export function goesOnAfterQuote(field: string, dialect: Dialect): boolean {
  return field[0] === dialect.quote && pastClosingQuote(field, 0, dialect) !== field.length;
}

function unescaped(text: string, isQuoted: boolean, dialect: Dialect): string {
  const { quote } = dialect;
  if (dialect.escape === null)
    return isQuoted ? text.replaceAll(`${quote}${quote}`, `${quote}`) : text;
  let plain = "";
  for (let at = 0; at < text.length;) {
    const length = isQuoted && text[at] === quote ? 2 : lengthAt(text, at, dialect);
    plain += length === 1 ? text[at] : text.slice(at + 1, at + length);
    at += length;
  }
  return plain;
}

/** What a text column sees of a field. */
export function textOf(field: string, dialect: Dialect): string {
  const isQuoted = field[0] === dialect.quote && !goesOnAfterQuote(field, dialect);
  return unescaped(isQuoted ? field.slice(1, -1) : field, isQuoted, dialect);
}

/** What a typed column sees of it. Escapes and doubled quotes stay, and so make it text. */
export function bareOf(field: string, dialect: Dialect): string {
  const typed = trim(field);
  const isQuoted = typed.length > 1 && typed[0] === dialect.quote && typed.at(-1) === dialect.quote;
  return isQuoted ? trim(typed.slice(1, -1)) : typed;
}
