// Where a text value lies in the CSV text.
#pragma once
#include "contract.h"
#include "field.h"
#include "quoting.h"

struct alignas(8) TextPiece {
  static constexpr u32 HAS_ESCAPES = 1u << 31;
  u32 source; // Its position, and HAS_ESCAPES if each quote in it is doubled.
  u32 length; // After unescaping.

  INLINE u32 start() const { return source & ~HAS_ESCAPES; }
  INLINE bool hasEscapes() const { return source & HAS_ESCAPES; }
};
static_assert(sizeof(TextPiece) == TEXT_PIECE_BYTES, "the host allocates the pieces");

// Drops escape characters, and in a quoted value the second of each doubled quote. Returns the
// length, of at most `most` bytes. They are written unless `to` is null.
RARE u32 unescape(const u8* text, Field field, Dialect dialect, bool isQuoted, u32 most, u8* to) {
  u32 length = 0;
  for (u32 at = field.start; at < field.end && length < most; at++, length++) {
    u32 byte = text[at];
    if (byte == dialect.escape && at + 1 < field.end && isEscapable(dialect, text[at + 1]))
      byte = text[++at];
    else if (isQuoted && byte == dialect.quote) at++;
    if (to) to[length] = byte;
  }
  return length;
}

// `marks` is null if the text has no quotes.
INLINE TextPiece withoutQuotes(const Fields& fields, const Marks* marks, Field field) {
  TextPiece asTyped = {field.start, field.length()};
  if (!marks || !fields.startsWithQuote(field)) return asTyped;
  QuotedField quoted = inspectQuoted(marks, field.start, field.end);
  if (quoted.hasTextAfter) return asTyped;
  return {(field.start + 1) | (quoted.escapes > 0 ? TextPiece::HAS_ESCAPES : 0),
          field.length() - 2 - quoted.escapes};
}

INLINE TextPiece measureText(const Fields& fields, const Marks* marks, Field field) {
  TextPiece piece = withoutQuotes(fields, marks, field);
  if (fields.dialect.escape == NONE) return piece;
  bool isQuoted = piece.start() > field.start;
  Field inside = {piece.start(), field.end - isQuoted};
  return {inside.start, unescape(fields.text, inside, fields.dialect, isQuoted, NONE, nullptr)};
}
