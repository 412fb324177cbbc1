// Values that change their width, unit or byte order between a column and a row.
#pragma once
#include "contract.h"

// Aligned to only eight bytes, as rows and columns may be.
struct Int128 {
  u64 low;
  i64 high;
};

INLINE Int128 widened(i64 value) { return {(u64)value, value >> 63}; }
INLINE Int128 widened(i32 value) { return widened((i64)value); }
INLINE Int128 widened(u64 value) { return {value, 0}; }
INLINE Int128 widened(Int128 value) { return value; }

INLINE Int128 loadInteger(const u8* from, u32 bytes) {
  if (bytes == 16) return *(const Int128*)from;
  return widened(bytes == 8 ? *(const i64*)from : (i64) * (const i32*)from);
}

INLINE void storeInteger(u8* to, u32 bytes, Int128 value) {
  if (bytes == 16) *(Int128*)to = value;
  else if (bytes == 8) *(u64*)to = value.low;
  else *(u32*)to = value.low;
}

// Changes the value's unit, and returns a fault if the other side cannot hold it exactly.
INLINE u32 applyRule(const Rule& rule, Int128& value) {
#pragma unroll 1
  for (u32 division = 0; division < rule.divisions; division++) {
    if ((i64)value.low % 1000 != 0) return FAULT_INEXACT;
    value = widened((i64)value.low / 1000);
  }
  bool isNegative = value.high < 0;
  u64 low = isNegative ? 0 - value.low : value.low;
  u64 high = isNegative ? ~(u64)value.high + (low == 0) : value.high;
  u64 mostLow = (u64)rule.most1 << 32 | rule.most0, mostHigh = (u64)rule.most3 << 32 | rule.most2;
  if (high > mostHigh || (high == mostHigh && low > mostLow) || (isNegative && !rule.isSigned))
    return FAULT_OUT_OF_RANGE;
  value.low *= rule.multiplier;
  return FAULT_NONE;
}

// Spark's wide decimal: the most significant byte first, in `length` bytes of these sixteen.
struct BigEndian {
  u64 front, back;
  u32 length;

  // In the fewest bytes that keep the sign, and then zeros.
  static INLINE BigEndian of(Int128 value) {
    u64 sign = value.high >> 63, high = value.high ^ sign, low = value.low ^ sign;
    u32 bits = high ? 128 - leadingZeros(high) : 64 - leadingZeros(low | 1);
    u32 length = bits / 8 + 1, shift = 8 * (16 - length) % 64;
    u64 shiftedLow = value.low << shift;
    if (length <= 8) return {reversedBytes(shiftedLow), 0, length};
    u64 shiftedHigh = (u64)value.high << shift | value.low >> 1 >> (63 - shift);
    return {reversedBytes(shiftedHigh), reversedBytes(shiftedLow), length};
  }

  INLINE void store(u64* words) const { words[0] = front, words[1] = back; }

  // The length is from 1 to 16, and the bytes past it may be anything.
  INLINE Int128 value() const {
    i64 high = reversedBytes(front);
    u32 shift = 8 * (16 - length) % 64;
    if (length <= 8) return widened(high >> shift);
    return {reversedBytes(back) >> shift | (u64)high << 1 << (63 - shift), high >> shift};
  }
};
