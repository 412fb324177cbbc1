// Decimal digits, eight at a time.
#pragma once
#include "contract.h"

constexpr u64 EACH_BYTE = 0x0101010101010101ull;
// The most digits that always fit 64 bits.
constexpr u32 SAFE_DIGITS = 19;

// clang-format off
TABLE u64 POWERS_OF_TEN[SAFE_DIGITS + 1] = {
    1ull, 10ull, 100ull, 1000ull, 10000ull, 100000ull, 1000000ull, 10000000ull, 100000000ull,
    1000000000ull, 10000000000ull, 100000000000ull, 1000000000000ull, 10000000000000ull,
    100000000000000ull, 1000000000000000ull, 10000000000000000ull, 100000000000000000ull,
    1000000000000000000ull, 10000000000000000000ull};
// clang-format on

INLINE bool isDigit(u8 byte) { return (u8)(byte - '0') < 10; }

// Turns the digit characters among eight bytes into the values 0 to 9.
INLINE u64 digitValues(u64 bytes) { return bytes ^ '0' * EACH_BYTE; }

// The top bit of each byte that is above 9. Bytes after the first such one may be wrong.
INLINE u64 notDigits(u64 values) {
  return ((values + 0x76 * EACH_BYTE) | values) & 0x80 * EACH_BYTE;
}

// The first digit is in the lowest byte.
INLINE u32 fourDigits(u32 values) {
  u32 pairs = (values * (10 << 8 | 1)) >> 8 & 0x00ff00ff;
  return (pairs * (100 << 16 | 1)) >> 16;
}

INLINE u32 eightDigits(u64 values) { return fourDigits(values) * 10000 + fourDigits(values >> 32); }

// How many of the reader's next eight bytes, which have these values, are digits in a row.
INLINE u32 leadingDigits(const ByteReader& reader, u64 values) {
  u64 others = notDigits(values);
  return lesser(others ? trailingZeros(others) / 8 : 8, reader.left);
}

INLINE u8 frontByte(const ByteReader& reader) { return reader.left > 0 ? reader.peek() : 0; }

// Skips the byte if it is next. It is not 0.
INLINE bool take(ByteReader& reader, u8 byte) {
  bool isNext = frontByte(reader) == byte;
  reader.skip(isNext);
  return isNext;
}

// Skips a sign, and returns it or 0.
INLINE u8 takeSign(ByteReader& reader) {
  u8 front = frontByte(reader);
  bool isSign = front == '-' || front == '+';
  reader.skip(isSign);
  return isSign ? front : 0;
}

// Takes a number of `fewest` to `most` digits, or else gives NONE. `most` is at most 8.
INLINE u32 takeNumber(ByteReader& reader, u32 fewest, u32 most) {
  u64 values = digitValues(reader.peek());
  u32 count = lesser(leadingDigits(reader, values), most);
  if (count < fewest) return NONE;
  reader.skip(count);
  return eightDigits(values << (64 - 8 * count));
}

struct Digits {
  u64 value = 0;          // Modulo 2^64.
  bool isTooLong = false; // There are more than SAFE_DIGITS after the leading zeros.

  // Appends the run of digits at the reader's front, and returns its length.
  INLINE u32 append(ByteReader& reader) {
    u32 total = 0, count;
    do {
      u64 values = digitValues(reader.peek());
      count = leadingDigits(reader, values);
      if (count == 0) break;
      values <<= 64 - 8 * count;
      isTooLong |= value >= POWERS_OF_TEN[SAFE_DIGITS - count];
      value = value * POWERS_OF_TEN[count] + eightDigits(values);
      reader.skip(count);
      total += count;
    } while (count == 8 && reader.left > 0);
    return total;
  }
};
