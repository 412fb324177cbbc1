// The exact path, for numbers with more digits than 64 bits hold.
#pragma once
#include "digits.h"
#include "float64.h"

// The value 0.d1d2d3... * 10^point, where d1 is not zero. Its text may hold marks between digits.
struct LongDecimal {
  const u8 *next, *end;
  i32 point;

  // The value is the digits of [start, end), read as one integer, times 10^power. It is not zero.
  INLINE LongDecimal(const u8* start, const u8* end, i32 power)
      : next(start), end(end), point(power) {
    while (*next == '0' || !isDigit(*next)) next++;
    for (const u8* at = next; at < end; at++) point += isDigit(*at);
  }

  // Zeros follow the last digit.
  INLINE u32 takeDigit() {
    while (next < end && !isDigit(*next)) next++;
    return next < end ? *next++ - '0' : 0;
  }
  INLINE bool takeOnlyZeros() {
    while (next < end)
      if (takeDigit() != 0) return false;
    return true;
  }
};

// A positive integer in base 10^9, lowest limb first.
struct BigInteger {
  static constexpr u32 LIMB_DIGITS = 9, BASE = 1000000000;
  u32 limbs[86]; // The longest is 2^54 * 5^1075, with 768 digits.
  u32 count = 0;

  INLINE void extend(u64 carry) {
    for (; carry > 0; carry /= BASE) limbs[count++] = carry % BASE;
  }
  INLINE void multiplyByPower(u32 base, u32 power) {
    while (power > 0) {
      u64 factor = 1, carry = 0;
      for (; power > 0 && factor < BASE; power--) factor *= base;
      for (u32 i = 0; i < count; i++) {
        carry += limbs[i] * factor;
        limbs[i] = carry % BASE;
        carry /= BASE;
      }
      extend(carry);
    }
  }
};

// The sign of `decimal` less a finite double, or less the point halfway from it to the next.
RARE i32 compareWithDouble(LongDecimal decimal, u64 bits, bool halfwayUp) {
  u32 biased = bits >> FRACTION_BITS;
  u64 mantissa = (bits & ((1ull << FRACTION_BITS) - 1)) | (u64)(biased > 0) << FRACTION_BITS;
  i32 powerOfTwo = (i32)greater(biased, 1u) - EXPONENT_BIAS - (i32)FRACTION_BITS - 1;

  // m * 2^-k has the same digits as m * 5^k.
  BigInteger exact;
  exact.extend(2 * mantissa + halfwayUp);
  exact.multiplyByPower(powerOfTwo < 0 ? 5 : 2, powerOfTwo < 0 ? -powerOfTwo : powerOfTwo);
  u32 topDigits = 1;
  while (exact.limbs[exact.count - 1] >= POWERS_OF_TEN[topDigits]) topDigits++;
  i32 point =
      (i32)(topDigits + (exact.count - 1) * BigInteger::LIMB_DIGITS) + lesser(powerOfTwo, 0);
  if (decimal.point != point) return decimal.point < point ? -1 : 1;

  for (u32 i = exact.count, digits = topDigits; i-- > 0; digits = BigInteger::LIMB_DIGITS) {
    u32 limb = 0;
    while (digits-- > 0) limb = limb * 10 + decimal.takeDigit();
    if (limb != exact.limbs[i]) return limb < exact.limbs[i] ? -1 : 1;
  }
  return decimal.takeOnlyZeros() ? 0 : 1;
}

// The bits of the double nearest to the digits of [start, end) times 10^power.
RARE u64 nearestDoubleToLong(const u8* start, const u8* end, i32 power) {
  LongDecimal decimal(start, end, power), rest = decimal;
  u64 leading = 0;
  for (u32 i = 0; i < SAFE_DIGITS; i++) leading = leading * 10 + rest.takeDigit();
  // The value lies between these two, which nearly always round alike.
  i32 leadingPower = decimal.point - (i32)SAFE_DIGITS;
  u64 lower = nearestDouble(leading, leadingPower);
  if (lower == nearestDouble(leading + 1, leadingPower)) return lower;
  i32 side = compareWithDouble(decimal, lower, true);
  return lower + (side > 0 || (side == 0 && lower % 2 == 1));
}

// Whether the whole number in [start, end) is exactly the double `bits`.
RARE bool equalsDouble(const u8* start, const u8* end, u64 bits) {
  return bits != INFINITY_BITS && compareWithDouble(LongDecimal(start, end, 0), bits, false) == 0;
}
