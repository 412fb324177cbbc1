// Decimal to binary64 by the Eisel-Lemire method: Lemire, "Number Parsing at a Gigabyte per
// Second". Mushtak and Lemire ("Fast Number Parsing Without Fallback") prove that it settles every
// case in which the significand is exact.
#pragma once
#include "../lanes.h"
#include "powers-of-five.h"

constexpr u32 FRACTION_BITS = 52;
constexpr i32 EXPONENT_BIAS = 1023;
constexpr u64 SIGN_BIT = 1ull << 63;
constexpr u64 INFINITY_BITS = 0x7ffull << FRACTION_BITS;
constexpr u64 NAN_BITS = INFINITY_BITS | 1ull << (FRACTION_BITS - 1);

// The bits of the double nearest to significand * 10^power, ties to even.
INLINE u64 nearestDouble(u64 significand, i32 power) {
  if (significand == 0 || power < LOWEST_POWER) return 0;
  if (power > HIGHEST_POWER) return INFINITY_BITS;

  u32 zeros = leadingZeros(significand);
  significand <<= zeros;
  const u64* five = POWERS_OF_FIVE[power - LOWEST_POWER];
  u64 high = multiplyHigh(significand, five[0]), low = significand * five[0];
  if ((high & 0x1ff) == 0x1ff) { // Only then can the power's lower half carry into the kept bits.
    u64 rest = multiplyHigh(significand, five[1]);
    low += rest;
    high += low < rest;
  }

  u32 topBit = high >> 63, dropped = topBit + 9;
  u64 kept = high >> dropped;            // 53 bits, and one to round by.
  i32 powerOfTwo = 217706 * power >> 16; // floor(power * log2(10))
  i32 exponent = powerOfTwo + 63 + (i32)topBit - (i32)zeros + EXPONENT_BIAS;
  if (exponent <= 0) { // Subnormal. No decimal this short lies halfway between two of them.
    return exponent <= -63 ? 0 : ((kept >> (1 - exponent)) + 1) >> 1;
  }
  bool isHalfway = low <= 1 && power >= -4 && power <= 23 && kept << dropped == high;
  if (isHalfway && (kept & 3) == 1) kept--;
  // The leading bit of `kept` adds the 1 back to the exponent, as does a carry from rounding.
  return lesser(((u64)(exponent - 1) << FRACTION_BITS) + ((kept + 1) >> 1), INFINITY_BITS);
}
