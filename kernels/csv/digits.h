// Decimal digits, eight at a time.
#pragma once
#include "../lanes.h"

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

struct Digits {
  u64 value = 0;          // Modulo 2^64.
  bool isTooLong = false; // There are more than SAFE_DIGITS after the leading zeros.

  // Appends the run of digits at the reader's front, and returns its length.
  INLINE u32 append(ByteReader& reader) {
    u32 total = 0, count;
    do {
      u64 values = digitValues(reader.peek()), others = notDigits(values);
      count = lesser(others ? trailingZeros(others) / 8 : 8, reader.left);
      if (count == 0) break;
      values <<= 64 - 8 * count;
      isTooLong |= value >= POWERS_OF_TEN[SAFE_DIGITS - count];
      value =
          value * POWERS_OF_TEN[count] + (fourDigits(values) * 10000 + fourDigits(values >> 32));
      reader.skip(count);
      total += count;
    } while (count == 8 && reader.left > 0);
    return total;
  }
};
