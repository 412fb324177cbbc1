// Marks say which bytes of the text can affect its structure, in two bits a byte.
#pragma once
#include "../lanes.h"

constexpr u32 WORD_BYTES = 64;

struct alignas(16) Marks {
  u64 ends; // Delimiters and line ends, whether inside quotes or not.
  u64 quotesAndLineEnds;

  INLINE u64 quotes() const { return quotesAndLineEnds & ~ends; }
  INLINE u64 all() const { return ends | quotesAndLineEnds; }
  INLINE u64 lineEnds() const { return quotesAndLineEnds & ends; }
};

// Line ends whose meaning depends on the state in which they are met.
struct SpecialEnds {
  u64 beforeComments, escaped;
};

// The bits of a word that stand for positions before `position`.
INLINE u64 bitsBefore(u32 word, u32 position) {
  i32 count = position - word * WORD_BYTES;
  return count <= 0 ? 0 : count >= 64 ? ~0ull : (1ull << count) - 1;
}

INLINE u64 bitsWithin(u32 word, u32 start, u32 end) {
  return bitsBefore(word, end) & ~bitsBefore(word, start);
}

INLINE u64 bitAt(u32 word, u32 position) {
  return position / WORD_BYTES == word ? 1ull << position % WORD_BYTES : 0;
}

INLINE u64 withoutLowestBit(u64 bits) { return bits & (bits - 1); }

// Bit i is set when an odd number of the bits up to and including i are.
INLINE u64 runningParity(u64 bits) {
  for (u32 distance = 1; distance < 64; distance *= 2) bits ^= bits << distance;
  return bits;
}

// The position of the first quote from `start` on. There must be one.
INLINE u32 nextQuote(const Marks* marks, u32 start) {
  u32 word = start / WORD_BYTES;
  u64 quotes = marks[word].quotes() & ~0ull << start % WORD_BYTES;
  while (!quotes) quotes = marks[++word].quotes();
  return word * WORD_BYTES + trailingZeros(quotes);
}
