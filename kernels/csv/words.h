// Values that are spelled out: booleans, nulls, infinity and NaN.
#pragma once
#include "digits.h"
#include "float64.h"
#include "value.h"

// Up to eight bytes of text, compared as one integer.
struct Word {
  u64 bytes;
  u32 length;

  INLINE Word(const u8* start, u32 length)
      : bytes(ByteReader(start, length).peek()), length(length) {}

  template <u32 SIZE> INLINE bool is(const char (&spelling)[SIZE], u64 ignored = 0) const {
    u64 wanted = 0;
    for (u32 i = 0; i < SIZE - 1; i++) wanted |= (u64)spelling[i] << 8 * i;
    return length == SIZE - 1 && ((bytes | ignored) ^ wanted) << (64 - 8 * (SIZE - 1)) == 0;
  }
  template <u32 SIZE> INLINE bool isInAnyCase(const char (&lowerCase)[SIZE]) const {
    return is(lowerCase, 0x20 * EACH_BYTE);
  }
};

INLINE Value readBool(const u8* start, u32 length) {
  Word word(start, length);
  bool isTrue = word.isInAnyCase("true");
  return isTrue || word.isInAnyCase("false") ? Value{KIND_BOOL, isTrue} : textValue();
}

INLINE bool spellsNull(const u8* start, u32 length) {
  Word word(start, length);
  return word.is("NA") || word.is("N/A") || word.is("n/a") || word.is("NULL") || word.is("null") ||
         word.is("#N/A") || word.is("<NA>") || word.is("\\N");
}

// `length` is at least 1.
INLINE Value readNonFinite(const u8* start, u32 length) {
  bool negative = *start == '-', hasSign = negative || *start == '+';
  Word word(start + hasSign, length - hasSign);
  if (word.isInAnyCase("nan")) return {KIND_FRACTION, NAN_BITS};
  if (!word.isInAnyCase("inf") && !word.isInAnyCase("infinity")) return textValue();
  return {KIND_FRACTION, INFINITY_BITS | (negative ? SIGN_BIT : 0)};
}
