// Calendar dates, and the ISO 8601 spelling that nearly all files use.
#pragma once
#include "time.h"

INLINE u32 daysInMonth(u32 year, u32 month) {
  if (month != 2) return 30 + ((month + month / 8) & 1);
  return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

// Years are counted from March, which puts the leap day last, and from -400, which keeps them
// positive.
INLINE i32 daysSince1970(u32 year, u32 month, u32 day) {
  constexpr u32 DAYS_BEFORE_1970 = 719468 + 146097;
  u32 years = year + 400 - (month < 3), months = month < 3 ? month + 9 : month - 3;
  u32 leapDays = years / 4 - years / 100 + years / 400;
  return 365 * years + leapDays + (153 * months + 2) / 5 + day - 1 - DAYS_BEFORE_1970;
}

INLINE bool isDate(u32 year, u32 month, u32 day) {
  return month - 1 < 12 && day - 1 < daysInMonth(year, month);
}

INLINE Time midnightOf(i32 days) {
  return {KIND_DATE | KIND_UNZONED, 0, (i64)days * SECONDS_PER_DAY};
}

// The same as asDays(midnightOf(days)), in 32 bits.
INLINE Value dayValue(i32 days) {
  constexpr i32 MOST_DAYS = MOST_SECONDS / SECONDS_PER_DAY;
  bool isOutside = days < -MOST_DAYS || days > MOST_DAYS;
  return {midnightOf(0).kinds | (isOutside ? KIND_OUTSIDE_NANOS : 0), (u32)days};
}

// Takes YYYY-MM-DD, and gives its day since 1970.
INLINE bool takeIsoDate(ByteReader& reader, i32& days) {
  if (reader.left < 10) return false;
  u64 front = reader.peek();
  reader.skip(8);
  if ((u8)(front >> 32) != '-' || front >> 56 != '-') return false;
  u64 values = digitValues((u32)front | (front >> 40 & 0xffff) << 32 | reader.peek() << 48);
  reader.skip(2);
  u32 year = fourDigits(values), monthAndDay = fourDigits(values >> 32);
  u32 month = monthAndDay / 100, day = monthAndDay % 100;
  days = daysSince1970(year, month, day);
  return !notDigits(values) && isDate(year, month, day);
}
