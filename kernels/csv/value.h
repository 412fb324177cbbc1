// What a field holds.
#pragma once
#include "contract.h"

struct Value {
  u32 kinds; // KIND_ bits, from which the host decides the column's type.
  u64 bits;
  u64 highBits; // Of a 16-byte decimal.

  INLINE bool isNull() const { return (kinds & ~KIND_NULL_WORD) == 0; }
};

// What a reader gives for a field that is not of its type.
constexpr u32 PLAIN_TEXT = KIND_TEXT | KIND_UNFIT;

INLINE Value textValue() { return {PLAIN_TEXT}; }
