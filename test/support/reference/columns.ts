// Finds the nulls, and chooses a reading for each column with the other columns in view.
import { givenReading, givenTypeOf } from "./given.js";
import { inferredReading, markNeededBy } from "./inferred.js";
import type { Mark } from "./numbers.js";
import type { Cell, Reading, ReferenceOptions } from "./options.js";
import { bareOf, type Dialect, dialectOf, textOf } from "./records.js";
import { decode } from "./text.js";

export interface SourceColumn {
  readonly name: string;
  /** As typed, one for each row. */
  readonly fields: readonly string[];
  readonly isKept: boolean;
}

const FIRST_ROWS = 1024;
const DEFAULT_NULLS = /^(?:NA|N\/A|n\/a|NULL|null|#N\/A|<NA>|\\N)$/;
const UTF8: Reading = { type: "utf8", parse: decode };
const BINARY: Reading = {
  type: "binary",
  parse: (text) => Uint8Array.from(Buffer.from(text, "latin1")),
};

export function isTextType(type: string): boolean {
  return type === "utf8" || type === "binary";
}

/** Whether `types` has an entry for this very column. */
export function isGiven(name: string, { types }: ReferenceOptions): boolean {
  return typeof types === "object" && Object.hasOwn(types, name);
}

function isNull(bare: string, { nullValues }: ReferenceOptions): boolean {
  return bare === "" || (nullValues?.includes(decode(bare)) ?? DEFAULT_NULLS.test(bare));
}

/** What a typed column sees of the fields that are not null. */
export function typedTexts(fields: readonly string[], options: ReferenceOptions): string[] {
  const dialect = dialectOf(options);
  return fields.map((field) => bareOf(field, dialect)).filter((bare) => !isNull(bare, options));
}

function markShownBy(
  { name, fields, isKept }: SourceColumn,
  options: ReferenceOptions,
): Mark | undefined {
  const type = isKept ? givenTypeOf(name, options) : "utf8";
  const firstTexts = typedTexts(fields.slice(0, FIRST_ROWS), options);
  return markNeededBy(type ? firstTexts : typedTexts(fields, options), firstTexts, options);
}

/** A column that is left out is read as text, which any value fits. */
export function readingsOf(columns: readonly SourceColumn[], options: ReferenceOptions): Reading[] {
  const shown = new Set(columns.flatMap((column) => markShownBy(column, options) ?? []));
  return columns.map(({ name, fields, isKept }) => {
    const type = isKept ? givenTypeOf(name, options) : "utf8";
    const firstTexts = typedTexts(fields.slice(0, FIRST_ROWS), options);
    if (type === undefined)
      return inferredReading(typedTexts(fields, options), shown, options, firstTexts) ?? UTF8;
    if (isTextType(type)) return type === "utf8" ? UTF8 : BINARY;
    return givenReading(type, firstTexts, shown, options);
  });
}

/** Undefined if the field does not fit. */
export function cellOf(
  field: string,
  { type, parse }: Reading,
  dialect: Dialect,
  options: ReferenceOptions,
): Cell | undefined {
  const bare = bareOf(field, dialect);
  if (!isTextType(type)) return isNull(bare, options) ? null : parse(bare);
  const isSpelledNull = options.nullValues?.includes(decode(bare));
  return field === "" || isSpelledNull ? null : parse(textOf(field, dialect));
}
