// Dates in any other spelling, read by formats like those of strptime.
#pragma once
#include "date.h"

TABLE char MONTH_NAMES[12][10] = {"january",   "february", "march",    "april",
                                  "may",       "june",     "july",     "august",
                                  "september", "october",  "november", "december"};

// Skips a month's name or its first three letters, and returns its number or NONE.
INLINE u32 takeMonthName(ByteReader& reader) {
  for (u32 month = 1; month <= 12; month++) {
    const char* name = MONTH_NAMES[month - 1];
    ByteReader rest = reader;
    u32 letters = 0;
    for (; name[letters] && (frontByte(rest) | LETTER_CASE) == name[letters]; letters++)
      rest.skip(1);
    if (letters < 3) continue;
    if (name[letters]) reader.skip(3);
    else reader = rest;
    return month;
  }
  return NONE;
}

struct DateParts {
  u32 year, month, day, hour, minute, second, halfOfDay;
  Time time;
};

// `fewest` is how many digits a two-digit number needs.
INLINE bool takeDirective(ByteReader& reader, u8 directive, u32 fewest, DateParts& parts) {
  switch (directive) {
  case 'b':
  case 'B': return (parts.month = takeMonthName(reader)) != NONE;
  case 'p': return (parts.halfOfDay = takeHalfOfDay(reader)) != NONE;
  case 'f': return takeFraction(reader, parts.time);
  case 'z': return takeZone(reader, parts.time);
  case '%': return take(reader, '%');
  }
  u32 most = directive == 'Y' ? 4 : 2;
  u32 number = takeNumber(reader, (directive | LETTER_CASE) == 'y' ? most : fewest, most);
  if (directive == 'Y') parts.year = number;
  if (directive == 'y') parts.year = number + (number < 69 ? 2000 : 1900);
  if (directive == 'm') parts.month = number;
  if (directive == 'd') parts.day = number;
  if (directive == 'M') parts.minute = number;
  if (directive == 'S') parts.second = number;
  if (directive == 'H' || directive == 'I') parts.time.kinds |= KIND_TIME;
  if (directive == 'H') parts.hour = number;
  if (directive == 'I') parts.hour = number - 1 < 12 ? number % 12 : 24;
  return number != NONE;
}

INLINE Time readByFormat(const u8* start, u32 length, Spelling format, bool isMonthFirst) {
  ByteReader reader(start, length);
  DateParts parts = {};
  parts.time = midnightOf(0);
  bool followsDirective = false;
  for (const u8 *at = format.bytes(), *end = at + format.length(); at < end; at++) {
    bool isDirective = *at == '%';
    at += isDirective;
    bool touchesAnother = followsDirective || (at + 1 < end && at[1] == '%');
    if (isDirective ? !takeDirective(reader, *at, 1 + touchesAnother, parts) : !take(reader, *at))
      return {};
    followsDirective = isDirective;
  }

  u32 year = parts.year, month = parts.month, day = parts.day;
  Time time = parts.time;
  if (format.meaning() == SPELLING_DATE_SHORT_YEAR) time.kinds |= KIND_SHORT_YEAR;
  if (format.meaning() != SPELLING_DATE && month != day) {
    bool fitsAsIs = isDate(year, month, day), fitsSwapped = isDate(year, day, month);
    if (format.meaning() == SPELLING_DATE_EITHER_WAY)
      time.kinds |= !fitsSwapped ? KIND_DAY_FIRST : fitsAsIs ? KIND_EITHER_ORDER : KIND_MONTH_FIRST;
    if (fitsSwapped && (isMonthFirst || !fitsAsIs)) month = parts.day, day = parts.month;
  }
  if (!isDate(year, month, day) || parts.hour > 23 || parts.minute > 59 || parts.second > 59)
    return {};
  time.seconds += midnightOf(daysSince1970(year, month, day)).seconds +
                  ((parts.hour + parts.halfOfDay) * 60 + parts.minute) * 60 + parts.second;
  if (!(time.kinds & KIND_TIME)) return withTimeOfDay(reader, time);
  return reader.left == 0 ? time : Time{};
}

// By the first format that fits, from `format` to the end of the list.
RARE Time readAnyDate(const u8* start, u32 length, Spelling format, bool isMonthFirst) {
  Time time = {};
  for (; format.meaning() != SPELLING_END && !time.kinds; format = format.next())
    if (!format.isWord()) time = readByFormat(start, length, format, isMonthFirst);
  return time;
}
