// UTF-8, after table 3-7 of the Unicode Standard.
#pragma once
#include "lanes.h"

// Eight bytes are ASCII if they have none of these.
constexpr u64 HIGH_BITS = 0x8080808080808080ull;

INLINE bool isContinuation(u8 byte) { return (byte & 0xc0) == 0x80; }

// The length of the well-formed multi-byte character at `at`, or 0.
INLINE u32 characterLength(const u8* text, u32 at, u32 end) {
  u32 lead = text[at];
  if (lead < 0xc2 || lead > 0xf4) return 0;
  u32 length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (at + length > end) return 0;
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  u32 lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  u32 highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (text[at + 1] < lowest || text[at + 1] > highest) return 0;
  for (u32 i = 2; i < length; i++)
    if (!isContinuation(text[at + i])) return 0;
  return length;
}
