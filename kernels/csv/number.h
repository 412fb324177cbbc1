// Whole and fractional numbers.
#pragma once
#include "long-decimal.h"
#include "value.h"

// A plus sign before this many digits makes a phone number.
constexpr u32 PHONE_DIGITS = 8;
// Beyond any exponent that a record's digits could bring back into range.
constexpr u64 EXPONENT_CAP = 1000000000;

INLINE u8 frontByte(const ByteReader& reader) { return reader.left > 0 ? reader.peek() : 0; }

// Skips a sign, and returns it or 0.
INLINE u8 takeSign(ByteReader& reader) {
  u8 front = frontByte(reader);
  bool isSign = front == '-' || front == '+';
  reader.skip(isSign);
  return isSign ? front : 0;
}

INLINE Value wholeNumber(const u8* start, u32 length, Digits digits, bool negative, bool asFloat) {
  u64 magnitude = digits.value, signBit = negative ? SIGN_BIT : 0;
  // A 20-digit number below 2 * 10^19 that wraps around ends up far below 10^19.
  if (digits.isTooLong &&
      !(length == SAFE_DIGITS + 1 && *start == '1' && magnitude >= POWERS_OF_TEN[SAFE_DIGITS])) {
    u64 bits = nearestDoubleToLong(start, start + length, 0);
    u32 inexact = equalsDouble(start, start + length, bits) ? 0 : KIND_NOT_A_DOUBLE;
    return {KIND_WHOLE | KIND_BEYOND_64_BITS | inexact, bits | signBit};
  }
  u32 kinds = KIND_WHOLE | (negative && magnitude > 0 ? KIND_NEGATIVE : 0);
  if (magnitude >> (FRACTION_BITS + 1)) {
    if (magnitude << leadingZeros(magnitude) << (FRACTION_BITS + 1)) kinds |= KIND_NOT_A_DOUBLE;
    if (magnitude - negative >= SIGN_BIT)
      kinds |= negative ? KIND_BEYOND_64_BITS : KIND_ABOVE_INT64;
  }
  if (asFloat) return {kinds, bitCast<u64>((double)magnitude) | signBit};
  return {kinds, negative ? 0 - magnitude : magnitude};
}

// A fraction's bits are a double's. A whole number's are too if `asFloat` is set.
INLINE Value readNumber(const u8* start, u32 length, bool asFloat) {
  ByteReader reader(start, length);
  u8 sign = takeSign(reader);
  const u8* digitsStart = start + (sign != 0);
  bool startsWithZero = frontByte(reader) == '0';
  Digits digits;
  u32 whole = digits.append(reader);
  if (startsWithZero && whole > 1) return textValue(); // A code, such as 00412.
  if (reader.left == 0) {
    if (whole == 0 || (sign == '+' && whole >= PHONE_DIGITS)) return textValue();
    return wholeNumber(digitsStart, whole, digits, sign == '-', asFloat);
  }

  u32 fraction = 0;
  if (frontByte(reader) == '.') {
    reader.skip(1);
    fraction = digits.append(reader);
  }
  if (whole + fraction == 0) return textValue();
  const u8* digitsEnd = start + (length - reader.left);

  i32 power = -(i32)fraction;
  if (reader.left > 0) {
    if ((frontByte(reader) | 0x20) != 'e') return textValue();
    reader.skip(1);
    u8 exponentSign = takeSign(reader);
    Digits exponent;
    if (exponent.append(reader) == 0 || reader.left > 0) return textValue();
    i32 size = exponent.isTooLong ? EXPONENT_CAP : lesser(exponent.value, EXPONENT_CAP);
    power += exponentSign == '-' ? -size : size;
  }

  u64 bits = digits.isTooLong ? nearestDoubleToLong(digitsStart, digitsEnd, power)
                              : nearestDouble(digits.value, power);
  if (bits == INFINITY_BITS) return textValue(); // An identifier, such as 12E345.
  return {KIND_FRACTION, bits | (sign == '-' ? SIGN_BIT : 0)};
}
