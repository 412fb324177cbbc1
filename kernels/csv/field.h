// Fields as ranges of the text, quotes included.
#pragma once
#include "window.h"

struct Field {
  u32 start, end;

  INLINE u32 length() const { return end - start; }
};

INLINE Field withoutSpaces(const u8* text, Field field) {
  while (field.length() > 0 && isSpace(text[field.start])) field.start++;
  while (field.length() > 0 && isSpace(text[field.end - 1])) field.end--;
  return field;
}

INLINE bool isBlank(const u8* text, Field field) {
  return withoutSpaces(text, field).length() == 0;
}

INLINE Field insideQuotes(const u8* text, Field field, u32 quote) {
  bool isQuoted = field.length() >= 2 && text[field.start] == quote && text[field.end - 1] == quote;
  return {field.start + isQuoted, field.end - isQuoted};
}

// The field without the spaces and quotes around it.
INLINE Field bare(const u8* text, Field field, u32 quote) {
  return withoutSpaces(text, insideQuotes(text, withoutSpaces(text, field), quote));
}

// Where a field ends, in any dialect. `field` reaches up to its separator's mark.
RARE u32 endBeforeSeparator(const u8* text, u32 textEnd, u32 spaces, Field field) {
  auto dropLast = [&](auto test) {
    bool isDropped = field.length() > 0 && test(text[field.end - 1]);
    field.end -= isDropped;
    return isDropped;
  };
  if (spaces == SPACES_DELIMIT) {
    while (dropLast([](u8 byte) { return isSpace(byte) || isLineEnd(byte); })) {}
  } else if (field.end < textEnd) {
    while (spaces == SPACES_SKIPPED && text[field.end] == ' ') field.end--;
    if (text[field.end] == '\n') dropLast([](u8 byte) { return byte == '\r'; });
  }
  return field.end;
}

// A window and its index.
struct Fields : Window {
  const u32* starts;

  INLINE Field at(u32 index, bool mayEndRecord = true) const {
    Field field = {starts[index], starts[index + 1] - 1};
    if (dialect.spaces != SPACES_KEPT || dialect.escape != NONE)
      field.end = endBeforeSeparator(text, end, dialect.spaces, field);
    else if (mayEndRecord && field.length() > 0 && text[field.end - 1] == '\r') field.end--;
    return field;
  }

  INLINE bool startsWithQuote(Field field) const {
    return field.length() > 0 && text[field.start] == dialect.quote;
  }
};

// The rows of the table among a window's records.
struct Rows {
  Fields fields;
  const u32* starts; // The index of each row's first field.
  const u32* ends;   // Null if every row has the full width.
  u32 width;

  // A field that the row lacks is empty.
  INLINE Field cell(u32 row, u32 column) const {
    u32 first = starts[row], count = ends ? ends[row] - first : width;
    return column < count ? fields.at(first + column, column + 1 == count) : Field{0, 0};
  }
};
