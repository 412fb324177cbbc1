// What a field holds.
#pragma once
#include "contract.h"

struct Value {
  u32 kinds; // KIND_ bits, from which the host decides the column's type. None means null.
  u64 bits;
};

INLINE Value nullValue() { return {0, 0}; }
INLINE Value textValue() { return {KIND_TEXT, 0}; }
