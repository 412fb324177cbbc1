// What a record is to the table.
#pragma once
#include "field.h"

struct Role {
  bool isFilled; // The empty records before it are inside the data.
  bool isRow;
  bool isBad; // It has the wrong width, and is not simply passed over.
};

struct Records {
  Fields fields;
  const u32* starts;
  u32 width, badRows;

  INLINE u32 position(u32 record) const { return fields.starts[starts[record]]; }
  INLINE u32 fieldCount(u32 record) const { return starts[record + 1] - starts[record]; }

  INLINE Role roleOf(u32 record) const {
    u32 first = starts[record], count = fieldCount(record);
    Field front = fields.at(first);
    if (front.length() > 0 && fields.text[front.start] == fields.dialect.comment) return {};
    bool isFilled = count > MAX_COLUMNS || !isBlank(fields.text, front);
    for (u32 i = 1; i < count && !isFilled; i++)
      isFilled = !isBlank(fields.text, fields.at(first + i));
    if (!isFilled && count == 1 && width > 1) return {};

    bool isRow = count == width || (count < width && badRows == BAD_ROWS_PAD);
    return {isFilled, isRow, !isRow && (isFilled || badRows != BAD_ROWS_SKIP)};
  }
};
