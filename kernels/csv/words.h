// Values that are spelled out: booleans, nulls, infinity and NaN.
#pragma once
#include "digits.h"
#include "float64.h"
#include "value.h"

// Whether the reader's next bytes are these, up to eight, with the `ignored` bits set in each.
template <u32 SIZE>
INLINE bool startsWith(const ByteReader& reader, const char (&spelling)[SIZE], u8 ignored = 0) {
  u64 wanted = 0;
  for (u32 i = 0; i < SIZE - 1; i++) wanted |= (u64)spelling[i] << 8 * i;
  u64 differences = (reader.peek() | ignored * EACH_BYTE) ^ wanted;
  return reader.left >= SIZE - 1 && differences << (64 - 8 * (SIZE - 1)) == 0;
}

constexpr u8 LETTER_CASE = 0x20;

template <u32 SIZE>
INLINE bool takeWord(ByteReader& reader, const char (&spelling)[SIZE], u8 ignored = 0) {
  bool isNext = startsWith(reader, spelling, ignored);
  reader.skip(isNext ? SIZE - 1 : 0);
  return isNext;
}

template <u32 SIZE> INLINE bool isInAnyCase(const ByteReader& reader, const char (&word)[SIZE]) {
  return reader.left == SIZE - 1 && startsWith(reader, word, LETTER_CASE);
}

INLINE Value readBool(const u8* start, u32 length) {
  ByteReader reader(start, length);
  bool isTrue = isInAnyCase(reader, "true");
  return isTrue || isInAnyCase(reader, "false") ? Value{KIND_BOOL, isTrue} : textValue();
}

// The bits of the double, or 0 if the field is neither.
INLINE u64 readNonFinite(const u8* start, u32 length) {
  ByteReader reader(start, length);
  u64 signBit = takeSign(reader) == '-' ? SIGN_BIT : 0;
  if (isInAnyCase(reader, "nan")) return NAN_BITS;
  return isInAnyCase(reader, "inf") || isInAnyCase(reader, "infinity") ? INFINITY_BITS | signBit
                                                                       : 0;
}

// One entry of the list that src/csv/spellings.ts makes. Words come before date formats.
struct Spelling {
  const u8* entry;

  static INLINE u32 thousandsOf(const u8* list) { return list[0]; }
  static INLINE Spelling firstOf(const u8* list) { return {list + 1}; }

  INLINE u32 meaning() const { return entry[0]; }
  INLINE u32 length() const { return entry[1]; }
  INLINE const u8* bytes() const { return entry + 2; }
  INLINE Spelling next() const { return {bytes() + length()}; }
  INLINE bool isWord() const { return meaning() != SPELLING_END && meaning() < SPELLING_DATE; }
};

// The entry that spells the field, or else the first that is no word.
INLINE Spelling lookUp(const u8* start, u32 length, const u8* spellings) {
  Spelling word = Spelling::firstOf(spellings);
  for (; word.isWord(); word = word.next()) {
    if (word.length() != length) continue;
    u32 same = 0;
    while (same < length && word.bytes()[same] == start[same]) same++;
    if (same == length) break;
  }
  return word;
}
