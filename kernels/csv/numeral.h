// The spelling of numbers: signs, decimal marks, thousands and exponents.
#pragma once
#include "digits.h"

// A plus sign before this many digits makes a phone number.
constexpr u32 PHONE_DIGITS = 8;
// Beyond any exponent that a record's digits could bring back into range.
constexpr u64 EXPONENT_CAP = 1000000000;

// The digits of [start, end), read as one integer, times 10^power.
struct Numeral {
  u32 kinds = 0; // None if the field is no number.
  bool isNegative, isWhole;
  Digits digits;
  u32 wholeDigits;
  i32 power = 0;
  const u8 *start, *end;

  INLINE bool isZero() const { return digits.value == 0 && !digits.isTooLong; }
};

INLINE u8 decimalMark(bool isComma) { return isComma ? ',' : '.'; }
INLINE u32 needsMark(bool isComma) { return isComma ? KIND_NEEDS_COMMA : KIND_NEEDS_POINT; }
INLINE u32 markOrGroup(bool isComma) { return isComma ? KIND_COMMA_OR_GROUP : KIND_POINT_OR_GROUP; }

// A number without marks of thousands.
INLINE Numeral readNumeral(const u8* start, u32 length, bool hasDecimalComma) {
  ByteReader reader(start, length);
  Numeral numeral;
  u8 sign = takeSign(reader);
  numeral.isNegative = sign == '-';
  numeral.start = start + (sign != 0), numeral.end = start + length;
  bool startsWithZero = frontByte(reader) == '0';
  u32 whole = numeral.wholeDigits = numeral.digits.append(reader);
  u32 kinds = startsWithZero && whole > 1 ? KIND_CODE : KIND_NUMBER;
  numeral.isWhole = reader.left == 0;
  if (numeral.isWhole) {
    numeral.kinds = whole == 0 ? 0 : sign == '+' && whole >= PHONE_DIGITS ? KIND_CODE : kinds;
    return numeral;
  }

  u32 fraction = 0, details = KIND_FRACTION;
  if (take(reader, decimalMark(hasDecimalComma))) {
    fraction = numeral.digits.append(reader);
    bool mayBeGroup = fraction == 3 && whole - 1 < 3 && !startsWithZero && reader.left == 0;
    details = mayBeGroup ? markOrGroup(hasDecimalComma) : details | needsMark(hasDecimalComma);
  }
  if (whole + fraction == 0) return numeral;
  numeral.end -= reader.left;
  numeral.power = -(i32)fraction;

  if (reader.left > 0) {
    if ((frontByte(reader) | 0x20) != 'e') return numeral;
    reader.skip(1);
    u8 exponentSign = takeSign(reader);
    Digits exponent;
    if (exponent.append(reader) == 0 || reader.left > 0) return numeral;
    i32 size = exponent.isTooLong ? EXPONENT_CAP : lesser(exponent.value, EXPONENT_CAP);
    numeral.power += exponentSign == '-' ? -size : size;
  }
  numeral.kinds = kinds | details;
  return numeral;
}

// Skips a mark of thousands, and returns its bytes or 0.
INLINE u32 takeGroupMark(ByteReader& reader, bool hasDecimalComma, u32 thousands) {
  constexpr u32 NO_BREAK_SPACE = 0xa0c2, NARROW_SPACE = 0xaf80e2, THIN_SPACE = 0x8980e2;
  u32 one = frontByte(reader), two = (u16)reader.peek(), three = reader.peek() & 0xffffff;
  bool isUsual = thousands == THOUSANDS_USUAL;
  u32 length = 0;
  if (isUsual ? one == '\'' || one == decimalMark(!hasDecimalComma)
              : thousands != THOUSANDS_NONE && one == thousands)
    length = one != decimalMark(hasDecimalComma);
  else if (isUsual || thousands == ' ')
    length = two == NO_BREAK_SPACE ? 2 : three == NARROW_SPACE || three == THIN_SPACE ? 3 : 0;
  if (length > reader.left) return 0;
  reader.skip(length);
  return three & ((1u << 8 * length) - 1);
}

// A number with marks of thousands.
INLINE Numeral readGroupedNumeral(const u8* start, u32 length, bool hasDecimalComma,
                                  u32 thousands) {
  ByteReader reader(start, length);
  Numeral numeral;
  u8 sign = takeSign(reader);
  numeral.isNegative = sign == '-';
  numeral.start = start + (sign != 0), numeral.end = start + length;
  if (frontByte(reader) == '0') return numeral;

  u32 mark = 0, groups = 0, size = 0;
  bool mayBeAddress = sign == 0;
  for (numeral.wholeDigits = 0;;) {
    ByteReader group = reader;
    mayBeAddress &= takeNumber(group, 1, 3) <= 255;
    size = numeral.digits.append(reader);
    numeral.wholeDigits += size;
    u32 fewest = groups++ == 0 ? 1 : thousands == THOUSANDS_USUAL ? 3 : 2;
    if (size < fewest || size > 3) return numeral;
    u32 next = takeGroupMark(reader, hasDecimalComma, thousands);
    if (!next) break;
    if (mark && next != mark) return numeral;
    mark = next;
  }
  numeral.isWhole = !take(reader, decimalMark(hasDecimalComma));
  numeral.power = -(i32)numeral.digits.append(reader);
  if (!mark || size != 3 || reader.left > 0) return numeral;

  bool isPhone = sign == '+' && numeral.isWhole && numeral.wholeDigits >= PHONE_DIGITS;
  numeral.kinds = isPhone ? KIND_CODE : KIND_NUMBER;
  if (!numeral.isWhole) numeral.kinds |= KIND_FRACTION | needsMark(hasDecimalComma);
  else if (mark != decimalMark(!hasDecimalComma)) return numeral;
  else if (groups == 2) numeral.kinds |= markOrGroup(!hasDecimalComma);
  else if (groups == 4 && mark == '.' && mayBeAddress) numeral.kinds |= KIND_ADDRESS;
  else numeral.kinds |= needsMark(hasDecimalComma);
  return numeral;
}
