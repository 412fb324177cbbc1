// Times of day, zones and durations, and how they become ticks.
#pragma once
#include "words.h"

constexpr u32 SECONDS_PER_DAY = 86400;
// What 64 bits of nanoseconds reach.
constexpr i64 MOST_SECONDS = 9223372036;
constexpr u32 MOST_NANOS = 854775807;

// A time since 1970, or a duration.
struct Time {
  u32 kinds; // None if the field is neither.
  u32 nanos;
  i64 seconds;
};

// The digits after a second's point. Those past the ninth must be zeros.
INLINE bool takeFraction(ByteReader& reader, Time& time) {
  u64 values = digitValues(reader.peek());
  u32 count = leadingDigits(reader, values);
  if (count == 0) return false;
  reader.skip(count);
  time.nanos = 10 * eightDigits(values & ~0ull >> (64 - 8 * count));
  if (count == 8 && isDigit(frontByte(reader))) {
    time.nanos += frontByte(reader) - '0';
    reader.skip(1);
    while (take(reader, '0')) {}
  }
  time.kinds |= count <= 3 ? KIND_MILLIS : time.nanos % 1000 == 0 ? KIND_MICROS : KIND_NANOS;
  return true;
}

// Adds H:MM, HH:MM:SS or HH:MM:SS.fff to the time. Returns the hour, or NONE.
INLINE u32 takeClock(ByteReader& reader, Time& time) {
  constexpr u64 MIDNIGHT = 0x30303a30303a3030ull, COLONS = 0x0000ff0000ff0000ull;
  u64 bytes = reader.peek();
  bool lacksZero = (u8)(bytes >> 8) == ':';
  if (lacksZero) bytes = bytes << 8 | '0';
  bool hasSeconds = reader.left + lacksZero >= 8 && (u8)(bytes >> 40) == ':';
  u64 values = (bytes ^ MIDNIGHT) & (hasSeconds ? ~0ull : ~0ull >> 24);
  if (reader.left + lacksZero < 5 || notDigits(values) || values & COLONS) return NONE;
  u64 pairs = values * 10 + (values >> 8);
  u32 hour = (u8)pairs, minute = (u8)(pairs >> 24), second = (u8)(pairs >> 48);
  if (hour > 23 || minute > 59 || second > 59) return NONE;

  reader.skip((hasSeconds ? 8 : 5) - lacksZero);
  time.kinds |= KIND_TIME;
  time.seconds += hour * 3600 + minute * 60 + second;
  return hasSeconds && take(reader, '.') && !takeFraction(reader, time) ? NONE : hour;
}

// Skips AM or PM, and returns the hour at which that half of the day starts, or NONE.
INLINE u32 takeHalfOfDay(ByteReader& reader) {
  return takeWord(reader, "am", LETTER_CASE) ? 0 : takeWord(reader, "pm", LETTER_CASE) ? 12 : NONE;
}

INLINE bool takeZone(ByteReader& reader, Time& time) {
  time.kinds ^= KIND_UNZONED | KIND_ZONED;
  if (take(reader, 'Z') || takeWord(reader, "UTC")) return true;
  u8 sign = takeSign(reader);
  u32 hours = takeNumber(reader, 2, 2);
  u32 minutes = take(reader, ':') || isDigit(frontByte(reader)) ? takeNumber(reader, 2, 2) : 0;
  i32 offset = hours * 3600 + minutes * 60;
  time.seconds += sign == '-' ? offset : -offset;
  return sign && hours < 24 && minutes < 60;
}

// Reads all that follows a date.
INLINE Time withTimeOfDay(ByteReader& reader, Time time) {
  if (reader.left == 0) return time;
  if (!take(reader, ' ') && !take(reader, 'T')) return {};
  u32 hour = takeClock(reader, time);
  if (hour == NONE) return {};
  if (reader.left == 0) return time;

  take(reader, ' ');
  if (u32 half = takeHalfOfDay(reader); half != NONE) {
    if (hour < 1 || hour > 12) return {};
    time.seconds += (i32)(hour % 12 + half - hour) * 3600;
    if (reader.left == 0) return time;
    take(reader, ' ');
  }
  return takeZone(reader, time) && reader.left == 0 ? time : Time{};
}

INLINE Time readDuration(const u8* start, u32 length) {
  ByteReader reader(start, length);
  bool isNegative = take(reader, '-');
  u32 days = takeNumber(reader, 1, 8);
  if (days == NONE || !takeWord(reader, " day")) return {};
  take(reader, 's');
  Time time = {KIND_DURATION, 0, (i64)(isNegative ? -(i32)days : (i32)days) * SECONDS_PER_DAY};
  if (reader.left == 0) return time;

  bool hasComma = take(reader, ',');
  if (!take(reader, ' ')) return {};
  // Without one of these, a minus sign might apply to the time too.
  bool isAdded = hasComma || take(reader, '+');
  if (takeClock(reader, time) == NONE || reader.left > 0) return {};
  return isAdded || !isNegative ? time : Time{};
}

// A time without days, which is more likely a time of day than a duration.
INLINE Time readBareClock(const u8* start, u32 length) {
  ByteReader reader(start, length);
  Time time = {KIND_CODE};
  return takeClock(reader, time) != NONE && reader.left == 0 ? time : Time{};
}

INLINE bool fitsNanoseconds(Time time) {
  // -2^63 mirrors 2^63 - 1.
  if (time.seconds < 0) time = {0, 999999999 - time.nanos, ~time.seconds};
  return time.seconds < MOST_SECONDS + (time.nanos <= MOST_NANOS);
}

// A tick is a second with `scale` digits after its point.
INLINE Value asTicks(Time time, i32 scale) {
  u32 nanos = time.nanos;
  u32 ticks = scale == 0 ? 0 : scale == 3 ? nanos / 1000000 : scale == 6 ? nanos / 1000 : nanos;
  u32 kinds = time.kinds | (ticks * (u32)POWERS_OF_TEN[9 - scale] == nanos ? 0 : KIND_UNFIT);
  if (!fitsNanoseconds(time)) kinds |= KIND_OUTSIDE_NANOS | (scale == 9 ? KIND_UNFIT : 0);
  return {kinds, (u64)time.seconds * (u32)POWERS_OF_TEN[scale] + ticks};
}

INLINE Value asDays(Time time) {
  i64 days = time.seconds / SECONDS_PER_DAY;
  bool isMidnight = days * SECONDS_PER_DAY == time.seconds && time.nanos == 0;
  return {asTicks(time, 6).kinds | (isMidnight ? 0 : KIND_UNFIT), (u64)days};
}
