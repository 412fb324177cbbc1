// Random dialects, and how a field and a line are written in one.
import * as fc from "fast-check";
import { joined, mostly, onceIn, oneOf } from "./parts.js";

/** With every choice made that colfeed would otherwise detect. */
export const PLAIN_DIALECT = { delimiter: ",", skipRows: 0, header: true, skipSpaces: false };

export const dialect = fc
  .record({
    delimiter: oneOf(",", ",", ";", ";", "\t", "|", " ", ":", "whitespace"),
    quote: onceIn(4, oneOf("'", null)),
    escape: onceIn(4, oneOf("\\", "\\", "^")),
    comment: onceIn(4, oneOf("#", "#", "%")),
    skipSpaces: oneOf(false, false, false, true),
    skipRows: oneOf(0, 0, 0, 1, 3),
    header: oneOf(true, true, true, false),
  })
  .filter((options) => options.delimiter !== "whitespace" || options.escape === undefined)
  .filter((options) => options.delimiter !== " " || !options.skipSpaces);

function separatorsOf({ delimiter }) {
  return delimiter === "whitespace" ? " \t" : delimiter;
}

/** Keeps the text in one field by whatever means the dialect has, and now and then fails to. */
export function field(values, options) {
  const { quote = '"', escape: escaper, comment = "" } = options;
  const breaking = `${separatorsOf(options)}\r\n`;
  const special = breaking + (quote ?? "") + (escaper ?? "") + comment;
  const mapped = (text, change) => text.replace(/\r\n|./gs, change);
  const escaped = (text) =>
    mapped(text, (part) => (special.includes(part[0]) ? escaper + part : part));
  const quoted = (text) =>
    quote +
    mapped(text, (part) => (part === quote || part === escaper ? part + part : part)) +
    quote;
  return fc.tuple(values, fc.nat(19)).map(([text, style]) => {
    const breaks = [...text].some((character) => breaking.includes(character));
    if (text === "" && options.delimiter === "whitespace") return quote ? quoted("") : "NA";
    if (escaper && style % 4 === 0)
      return quote && style === 4 ? quote + escaped(text) + quote : escaped(text);
    if (quote && (breaks || style === 1 || (text[0] === quote && style > 5))) return quoted(text);
    if (breaks) return mapped(text, (part) => (breaking.includes(part[0]) ? "" : part));
    if (options.delimiter === " ") return text;
    if (style === 2) return ` ${text} `;
    return style === 3 && quote ? `${quoted(text)} ` : text;
  });
}

export function separator({ delimiter, skipSpaces }) {
  if (delimiter === "whitespace") return oneOf(" ", "\t", "   ", " \t ");
  return joined(delimiter, skipSpaces ? oneOf("", " ", " ", "   ") : "");
}

const lineEnd = oneOf("\n", "\n", "\r\n", "\r");

/** Blank lines, comments and rows of bare separators, which hold no data. */
export function filler(options, width) {
  const { comment, skipSpaces } = options;
  const gap = separatorsOf(options)[0];
  const even = oneOf(gap.repeat(width - 1), ` ${gap}`.repeat(width - 1));
  // Only in some files, or few long ones would be read to their end.
  const bare = options.badRows ? mostly(even, oneOf(gap, gap.repeat(width)), 3) : even;
  const remarks = oneOf("", " é", `a${gap}"b`, "it's", "\\");
  const comments = comment ? [joined(oneOf("", skipSpaces ? "  " : ""), comment, remarks)] : [];
  return joined(fc.oneof(oneOf("", "", " "), bare, ...comments, ...comments), lineEnd);
}

/** What ends a row, and the lines without data that may follow it. */
export function rowEnd(options, width) {
  const padding = options.delimiter === "whitespace" ? oneOf("", "", " \t") : "";
  const between = filler(options, width);
  return joined(
    padding,
    lineEnd,
    mostly(oneOf(""), fc.oneof(between, joined(between, between)), 10),
  );
}

/** The lines for `skipRows`, in which quotes mean nothing. */
export function titles({ skipRows }) {
  const title = joined(oneOf("Report", "", 'a,"b', "1;2;3", "'", "\\"), oneOf("\n", "\r\n"));
  return joined(...Array(skipRows).fill(title));
}
