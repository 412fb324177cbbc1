// The usual spelling of each type, which clean files have. It shows the kinds that readAnyValue
// does.
#pragma once
#include "date.h"
#include "number.h"

// Gives PLAIN_TEXT for any other spelling.
template <u32 TARGET> INLINE Value readUsualValue(const u8* start, u32 length, Reading reading) {
  if (TARGET == TARGET_BOOL) return readBool(start, length);
  if (TARGET == TARGET_DURATION) {
    Time time = readDuration(start, length);
    return time.kinds ? asTicks(time, reading.scale) : textValue();
  }
  if (TARGET == TARGET_DATE || TARGET == TARGET_TIMESTAMP) {
    ByteReader reader(start, length);
    i32 days;
    if (!takeIsoDate(reader, days)) return textValue();
    if (TARGET == TARGET_DATE) return reader.left > 0 ? textValue() : dayValue(days);
    Time time = withTimeOfDay(reader, midnightOf(days));
    return time.kinds ? asTicks(time, reading.scale) : textValue();
  }

  Numeral numeral = readNumeral(start, length, reading.hasDecimalComma);
  if (!numeral.kinds) return textValue();
  if (TARGET == TARGET_WHOLE)
    return numeral.isWhole && fits64Bits(numeral) ? asWhole(numeral) : textValue();
  if (numeral.digits.isTooLong) return textValue();
  if (TARGET == TARGET_SCALED) return asScaled(numeral, reading);
  return TARGET == TARGET_FLOAT32 ? asFloat32(numeral) : asFloat64(numeral);
}
