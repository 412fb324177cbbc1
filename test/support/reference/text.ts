// Between ordinary strings and the Latin-1 ones that hold a byte in each character.

export function encode(text: string): string {
  return Buffer.from(text).toString("latin1");
}

export function decode(latin1: string): string {
  return Buffer.from(latin1, "latin1").toString();
}

/** Not String's trim, which would also take the last byte of a no-break space. */
export function trim(text: string): string {
  const isPadded = text.charCodeAt(0) <= 32 || text.charCodeAt(text.length - 1) <= 32;
  return isPadded ? text.replace(/^[ \t]+|[ \t]+$/g, "") : text;
}

/** A regular expression's source that matches just this text. */
export function literally(text: string): string {
  return encode(text).replace(/[\\^$.*+?()[\]{}|-]/g, "\\$&");
}
