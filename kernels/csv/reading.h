// Reads a field as its column's type. Whatever that is, a field shows the same kinds.
#pragma once
#include "date-format.h"
#include "field.h"
#include "number.h"

INLINE bool isNumberTarget(u32 target) {
  return target >= TARGET_WHOLE && target <= TARGET_FLOAT64;
}

INLINE Value unfit(u32 kinds) { return {kinds | KIND_UNFIT}; }

INLINE Value readNonFiniteAs(const u8* start, u32 length, Reading reading) {
  constexpr u32 KINDS = KIND_NUMBER | KIND_FRACTION;
  u64 bits = readNonFinite(start, length);
  if (!bits) return textValue();
  if (reading.target == TARGET_FLOAT32) return {KINDS, nearestFloat(bits)};
  return reading.target == TARGET_FLOAT64 ? Value{KINDS, bits} : unfit(KINDS);
}

// Most text is told from numbers and times by this alone.
INLINE bool hasDigit(const u8* start, u32 length) {
  for (u32 at = 0; at < length; at++)
    if (isDigit(start[at])) return true;
  return false;
}

// A number in any spelling, whose kinds tell if it needs the other decimal mark.
RARE Value readAnyNumber(const u8* start, u32 length, Reading reading, u32 thousands) {
  Numeral numeral;
#pragma unroll 1
  for (u32 other = 0; other < 2 && !numeral.kinds; other++) {
    bool isComma = reading.hasDecimalComma != other;
    numeral = readNumeral(start, length, isComma);
    if (!numeral.kinds) numeral = readGroupedNumeral(start, length, isComma, thousands);
    if (numeral.kinds && other) numeral.kinds |= KIND_UNFIT;
  }
  if (!numeral.kinds) return textValue();

  if (reading.target == TARGET_FLOAT32) return asFloat32(numeral);
  Value value = asFloat64(numeral);
  if (reading.target == TARGET_FLOAT64) return value;
  Value exact = unfit(0);
  if (reading.target == TARGET_SCALED) exact = asScaled(numeral, reading);
  if (reading.target == TARGET_WHOLE && numeral.isWhole && fits64Bits(numeral))
    exact = asWhole(numeral);
  exact.kinds |= value.kinds;
  return exact;
}

INLINE Value timeAs(Time time, Reading reading) {
  bool isDated = time.kinds & KIND_DATE;
  if (isDated && reading.target == TARGET_DATE) return asDays(time);
  bool suits = reading.target == (isDated ? TARGET_TIMESTAMP : TARGET_DURATION);
  return suits ? asTicks(time, reading.scale) : unfit(asTicks(time, 0).kinds);
}

RARE bool spellsNull(const u8* text, Field field, u32 quote, const u8* spellings) {
  field = bare(text, field, quote);
  return lookUp(text + field.start, field.length(), spellings).meaning() == SPELLING_NULL;
}

constexpr u32 MOST_WORD_BYTES = 40;

// Reads a field of any kind.
RARE Value readAnyValue(const u8* text, Field field, u32 quote, Reading reading,
                        const u8* spellings) {
  field = bare(text, field, quote);
  const u8* start = text + field.start;
  u32 length = field.length();
  if (length == 0) return {};
  bool mayHaveDigit = length > MOST_WORD_BYTES || hasDigit(start, length);
  Value number = mayHaveDigit
                     ? readAnyNumber(start, length, reading, Spelling::thousandsOf(spellings))
                     : readNonFiniteAs(start, length, reading);
  bool isNumber = !(number.kinds & KIND_TEXT);
  if (isNumber && !reading.isCustom) return number;

  // A number that is something else too is whichever its column needs.
  auto either = [&](Value other, u32 otherClass, u32 both) -> Value {
    if (!isNumber) return other;
    Value chosen = isNumberTarget(reading.target) ? number : other;
    u32 classes = KIND_NUMBER | KIND_CODE | otherClass | KIND_UNFIT;
    // A code, such as 01022024, is no number to fall back on.
    u32 kinds = number.kinds & KIND_CODE ? otherClass : both;
    chosen.kinds = kinds | ((number.kinds | other.kinds) & ~classes) | (chosen.kinds & KIND_UNFIT);
    return chosen;
  };

  Spelling word = lookUp(start, length, spellings);
  if (word.meaning() == SPELLING_NULL) return {KIND_NULL_WORD};
  Value truth =
      word.isWord() ? Value{KIND_BOOL, word.meaning() == SPELLING_TRUE} : readBool(start, length);
  if (truth.kinds == KIND_BOOL)
    return either(reading.target == TARGET_BOOL ? truth : unfit(KIND_BOOL), KIND_BOOL,
                  KIND_BOOL_OR_NUMBER);

  if (!mayHaveDigit) return number;
  Time time = readAnyDate(start, length, word, reading.isMonthFirst);
  if (time.kinds) return either(timeAs(time, reading), KIND_DATE, KIND_DATE_OR_NUMBER);
  if (isNumber) return number;
  time = readDuration(start, length);
  if (!time.kinds) time = readBareClock(start, length);
  return time.kinds ? timeAs(time, reading) : textValue();
}
