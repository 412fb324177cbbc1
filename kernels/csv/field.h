// A field as a range of the text, quotes included.
#pragma once
#include "../lanes.h"

struct Field {
  u32 start, end;

  INLINE u32 length() const { return end - start; }
};

// Only the last field of a record can end in the CR of a CRLF.
INLINE Field fieldAt(const u8* text, const u32* fieldStarts, u32 index, bool mayEndRecord) {
  Field field = {fieldStarts[index], fieldStarts[index + 1] - 1};
  if (mayEndRecord && field.length() > 0 && text[field.end - 1] == '\r') field.end--;
  return field;
}

INLINE bool isSpace(u8 byte) { return byte == ' ' || byte == '\t'; }

INLINE Field withoutSpaces(const u8* text, Field field) {
  while (field.length() > 0 && isSpace(text[field.start])) field.start++;
  while (field.length() > 0 && isSpace(text[field.end - 1])) field.end--;
  return field;
}

INLINE bool isBlank(const u8* text, Field field) {
  return withoutSpaces(text, field).length() == 0;
}

INLINE bool startsWithQuote(const u8* text, Field field) {
  return field.length() > 0 && text[field.start] == '"';
}
