// A column in Arrow's layout, as kernels read it.
#pragma once
#include "lanes.h"

INLINE bool getBit(const u8* bits, u64 index) { return bits[index / 8] >> index % 8 & 1; }

// Any number of lanes may set bits of one word at once. The words must start as zeros.
INLINE void setBit(u32* words, u64 index) { atomicOrTo(words + index / 32, 1u << index % 32); }

struct Text {
  const u8* bytes;
  u32 length;
};

// A decimal128 without its point, in two's complement.
struct Decimal128 {
  u64 low;
  i64 high;
};

struct ColumnBuffers {
  const void* values;
  const u8* validity; // Null if every row has a value.
  const i32* offsets;
  u64 length;

  INLINE bool isValid(u64 row) const { return !validity || getBit(validity, row); }
};

// The value of a null row is unspecified.
template <class T> struct Column : ColumnBuffers {
  INLINE T operator[](u64 row) const { return ((const T*)values)[row]; }
};
template <> struct Column<bool> : ColumnBuffers {
  INLINE bool operator[](u64 row) const { return getBit((const u8*)values, row); }
};
template <> struct Column<Text> : ColumnBuffers {
  INLINE Text operator[](u64 row) const {
    return {(const u8*)values + offsets[row], (u32)(offsets[row + 1] - offsets[row])};
  }
};
