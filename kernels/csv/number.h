// Numerals as integers, floats and decimals.
#pragma once
#include "long-decimal.h"
#include "numeral.h"
#include "value.h"

INLINE u64 nearestDoubleTo(const Numeral& numeral) {
  return numeral.digits.isTooLong ? nearestDoubleToLong(numeral.start, numeral.end, numeral.power)
                                  : nearestDouble(numeral.digits.value, numeral.power);
}

// A 20-digit number below 2 * 10^19 that wraps around ends up far below 10^19.
INLINE bool fits64Bits(const Numeral& whole) {
  return !whole.digits.isTooLong || (whole.wholeDigits == SAFE_DIGITS + 1 && *whole.start == '1' &&
                                     whole.digits.value >= POWERS_OF_TEN[SAFE_DIGITS]);
}

// For a whole numeral that fits 64 bits.
INLINE Value asWhole(const Numeral& whole) {
  u64 magnitude = whole.digits.value;
  u32 kinds = whole.kinds | (whole.isNegative && magnitude > 0 ? KIND_NEGATIVE : 0);
  if (magnitude >> (FRACTION_BITS + 1)) {
    if (magnitude << leadingZeros(magnitude) << (FRACTION_BITS + 1)) kinds |= KIND_NOT_A_DOUBLE;
    if (magnitude - whole.isNegative >= SIGN_BIT)
      kinds |= whole.isNegative ? KIND_BEYOND_64_BITS : KIND_ABOVE_INT64;
  }
  return {kinds, whole.isNegative ? 0 - magnitude : magnitude};
}

// Its kinds are the numeral's in full, whatever the column's type.
INLINE Value asFloat64(const Numeral& numeral) {
  u64 signBit = numeral.isNegative ? SIGN_BIT : 0;
  if (numeral.isWhole && fits64Bits(numeral))
    return {asWhole(numeral).kinds, bitCast<u64>((double)numeral.digits.value) | signBit};
  u64 bits = nearestDoubleTo(numeral);
  u32 kinds = numeral.kinds | (numeral.isNegative ? KIND_NEGATIVE : 0);
  if (numeral.isWhole) {
    kinds |= KIND_BEYOND_64_BITS | (bits == INFINITY_BITS ? KIND_UNFIT : 0);
    if (!equalsDouble(numeral.start, numeral.end, bits)) kinds |= KIND_NOT_A_DOUBLE;
  } else if (bits == INFINITY_BITS) {
    return textValue(); // An identifier, such as 12E345.
  }
  return {kinds, bits | signBit};
}

INLINE u32 nearestFloat(u64 doubleBits) { return bitCast<u32>((float)bitCast<double>(doubleBits)); }

INLINE Value asFloat32(const Numeral& numeral) {
  constexpr u32 FLOAT_INFINITY = 0x7f800000, BITS_PAST_HALFWAY = 28;
  Value wide = asFloat64(numeral);
  // Rounding twice goes wrong only from a double that is halfway between two floats.
  if (wide.bits << (64 - BITS_PAST_HALFWAY) == 0 &&
      bitCast<float>(nearestFloat(wide.bits)) != bitCast<double>(wide.bits)) {
    LongDecimal exact(numeral.start, numeral.end, numeral.power);
    wide.bits += compareWithDouble(exact, wide.bits & ~SIGN_BIT, false);
  }
  u32 bits = nearestFloat(wide.bits);
  return {wide.kinds | (bits << 1 == FLOAT_INFINITY << 1 ? KIND_UNFIT : 0), bits};
}

// The magnitude of a numeral that is not zero, if it is whole and has at most `mostDigits`.
RARE Value exactMagnitude(const u8* start, const u8* end, i32 power, u32 mostDigits) {
  LongDecimal decimal(start, end, power);
  if (decimal.point > (i32)mostDigits) return {KIND_UNFIT};
  u64 low = 0, high = 0;
  for (i32 i = 0; i < decimal.point; i++) {
    u32 digit = decimal.takeDigit();
    high = high * 10 + multiplyHigh(low, 10);
    low = low * 10 + digit;
    high += low < digit;
  }
  return {decimal.takeOnlyZeros() ? 0 : KIND_UNFIT, low, high};
}

// An integer of any size, or a decimal without its point.
INLINE Value asScaled(const Numeral& numeral, Reading reading) {
  u32 mostDigits = reading.precision > 0 ? reading.precision : SAFE_DIGITS + 1;
  u32 shift = numeral.power + reading.scale;
  u64 digits = numeral.digits.value;
  Value value = {};
  if (!numeral.digits.isTooLong && shift <= lesser(mostDigits, SAFE_DIGITS)) {
    bool fits = digits < POWERS_OF_TEN[lesser(mostDigits - shift, SAFE_DIGITS)];
    u64 factor = POWERS_OF_TEN[shift];
    value = {fits ? 0 : KIND_UNFIT, digits * factor, multiplyHigh(digits, factor)};
  } else if (!numeral.isZero()) {
    value = exactMagnitude(numeral.start, numeral.end, shift, mostDigits);
  }
  if (reading.precision == 0) {
    u64 most = ~0ull >> (64 - 8 * reading.size + reading.isSigned);
    if (numeral.isNegative) most = reading.isSigned ? most + 1 : 0;
    if (value.highBits > 0 || value.bits > most) value.kinds = KIND_UNFIT;
  }
  if (numeral.isNegative) {
    value.highBits = ~value.highBits + (value.bits == 0);
    value.bits = 0 - value.bits;
  }
  value.kinds |= numeral.kinds;
  return value;
}
