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

// `marks` is null if the text has no quotes.
INLINE TextPiece measureText(const u8* text, const Marks* marks, Field field) {
  TextPiece asTyped = {field.start, field.length()};
  if (!marks || !startsWithQuote(text, field)) return asTyped;
  QuotedField quoted = inspectQuoted(marks, field.start, field.end);
  if (quoted.hasTextAfter) return asTyped;
  return {(field.start + 1) | (quoted.escapes > 0 ? TextPiece::HAS_ESCAPES : 0),
          field.length() - 2 - quoted.escapes};
}
