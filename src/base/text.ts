const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Escapes what would break the line, steer a terminal or reorder the text around it. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu,
    (character) =>
      SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** The start of a user's value, fit to print. */
export function excerpt(text: string, length = 40): string {
  const characters = Array.from(text.slice(0, 2 * length + 1));
  return printable(characters.slice(0, length).join("")) + (characters.length > length ? "…" : "");
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}
