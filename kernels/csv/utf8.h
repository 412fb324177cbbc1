// UTF-8 validation, a word of the text at a time.
#pragma once
#include "../utf8.h"
#include "contract.h"
#include "marks.h"

// The first of a word's non-ASCII bytes that is in no well-formed character, or NONE.
RARE u32 firstInvalidByte(const u8* text, u32 begin, u32 end, u32 word, u64 notAscii) {
  u32 base = word * WORD_BYTES;
  for (u32 back = 1; back <= 3 && base >= begin + back; back++) {
    u32 length = characterLength(text, base - back, end);
    if (length > back) notAscii &= ~0ull << (length - back);
  }
  while (notAscii) {
    u32 bit = trailingZeros(notAscii);
    u32 length = characterLength(text, base + bit, end);
    if (length == 0) return base + bit;
    notAscii &= ~(((1ull << length) - 1) << bit);
  }
  return NONE;
}
