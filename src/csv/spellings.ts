// The words and date formats that values may have, and the list in which the kernels get them.
import { requireOneOf, shown, UsageError } from "../base/errors.js";
import { SPELLING, THOUSANDS } from "./contract.js";

export type DecimalMark = "." | ",";
const THOUSANDS_MARKS = [",", ".", "'", "_", " ", null] as const;

export interface SpellingOptions {
  /** In place of NA and the like. They are null in text columns too. */
  readonly nullValues?: readonly string[];
  readonly trueValues?: readonly string[];
  readonly falseValues?: readonly string[];
  readonly decimal?: DecimalMark;
  /** The one mark of thousands, or null for none. */
  readonly thousands?: (typeof THOUSANDS_MARKS)[number];
  /** As for strptime, such as "%d/%m/%Y". */
  readonly dateFormat?: string;
}

export const USUAL_NULLS = ["NA", "N/A", "n/a", "NULL", "null", "#N/A", "<NA>", "\\N"];
const YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d"];
const EITHER_WAY = ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"];
const NAMED_MONTH = ["%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y"];
const SHORT_YEAR = ["%d/%m/%y", "%d-%b-%y"];
const MOST_SPELLING_BYTES = 255;

export function checkSpellings(options: SpellingOptions): SpellingOptions {
  const { decimal, thousands, dateFormat } = options;
  if (decimal !== undefined) requireOneOf("decimal", decimal, [".", ","]);
  if (thousands !== undefined) requireOneOf("thousands", thousands, THOUSANDS_MARKS);
  if (decimal && decimal === thousands) throw new UsageError("decimal and thousands must differ");
  if (dateFormat !== undefined) checkDateFormat(dateFormat);

  const meanings = new Map<string, string>();
  const checkWords = (name: "nullValues" | "trueValues" | "falseValues"): string[] | undefined => {
    const words = options[name];
    if (words === undefined) return undefined;
    if (!Array.isArray(words)) throw new UsageError(`${name} takes an array of strings`);
    return Array.from(words, (given) => {
      const word = checkSpelling(name, given).replace(/^[ \t]+|[ \t]+$/g, "");
      const earlier = meanings.get(word) ?? name;
      if (earlier !== name) throw new UsageError(`${shown(word)} is in ${earlier} and in ${name}`);
      meanings.set(word, name);
      return word;
    });
  };
  return {
    nullValues: checkWords("nullValues"),
    trueValues: checkWords("trueValues"),
    falseValues: checkWords("falseValues"),
    decimal: decimal ?? (thousands === "," ? "." : thousands === "." ? "," : undefined),
  };
}

function checkSpelling(name: string, text: unknown): string {
  if (typeof text === "string" && Buffer.byteLength(text) <= MOST_SPELLING_BYTES) return text;
  throw new UsageError(`${name} takes text of up to ${MOST_SPELLING_BYTES} bytes: ${shown(text)}`);
}

function checkDateFormat(format: string): void {
  const refuse = (problem: string): never => {
    throw new UsageError(`the dateFormat ${shown(format)} ${problem}`);
  };
  const directives = checkSpelling("dateFormat", format).match(/%.?|\0/gs) ?? [];
  const unknown = directives.find((directive) => !/^%[YymbBdHIMSfpz%]$/.test(directive));
  if (unknown) refuse(`has ${shown(unknown)}: use %Y %y %m %b %B %d %H %I %M %S %f %p %z or %%`);
  const count = (letters: string): number =>
    directives.filter((directive) => letters.includes(directive.charAt(1))).length;
  if (["Yy", "mbB", "d"].some((letters) => count(letters) !== 1)) {
    refuse("needs a year, a month and a day, once each, as in %d/%m/%Y");
  }
  if (count("HI") > 1 || [..."MSfz"].some((letter) => count(letter) > count("HI"))) {
    refuse("needs an hour for the other parts of a time, and each part at most once");
  }
  if (count("I") !== count("p")) refuse("needs %I and %p together");
}

export function encodeSpellings(options: SpellingOptions): Uint8Array {
  const { nullValues = USUAL_NULLS, trueValues = [], falseValues = [] } = options;
  const { thousands, dateFormat } = options;
  const lists: [number, readonly string[]][] = [
    [SPELLING.NULL, nullValues],
    [SPELLING.TRUE, trueValues],
    [SPELLING.FALSE, falseValues],
  ];
  if (dateFormat) {
    lists.push([SPELLING.DATE, [dateFormat, ...(/%Y[^%]*%d/.test(dateFormat) ? [] : YEAR_FIRST)]]);
  } else {
    lists.push([SPELLING.DATE_EITHER_WAY, EITHER_WAY], [SPELLING.DATE, YEAR_FIRST]);
    lists.push([SPELLING.DATE, NAMED_MONTH], [SPELLING.DATE_SHORT_YEAR, SHORT_YEAR]);
  }
  const mark = thousands ?? String.fromCharCode(THOUSANDS[thousands === null ? "NONE" : "USUAL"]);
  const entries = lists.flatMap(([meaning, spellings]) =>
    spellings.map((spelling) => {
      const bytes = Buffer.from(spelling).toString("latin1");
      return String.fromCharCode(meaning, bytes.length) + bytes;
    }),
  );
  return Buffer.from(mark + entries.join("") + String.fromCharCode(SPELLING.END), "latin1");
}

/** Whether a field that has the usual spelling of text, a date or another type may mean more. */
export function overlapsOf(options: SpellingOptions): Record<"text" | "dates" | "others", boolean> {
  const { nullValues = [], trueValues = [], falseValues = [], dateFormat } = options;
  const looksTyped = [...nullValues, ...trueValues, ...falseValues].some((word) =>
    /\d|^[+-]?(nan|inf|infinity|true|false)$/i.test(word),
  );
  const hasFewMarks = dateFormat !== undefined && dateFormat.replace(/%.|\d/g, "").length < 2;
  return {
    text: nullValues.length > 0,
    dates: looksTyped || dateFormat !== undefined,
    others: looksTyped || hasFewMarks,
  };
}
