// Turns a window's bytes into marks, by the rules of its dialect.
//
// The text is text[begin, end) and starts on a record. A line end is imagined at begin - 1, so
// every field, the first too, starts one past an end. A separator of several bytes is marked at its
// last: CRLF at its LF, and one that takes the spaces after it at the last of those.
#pragma once
#include "../collectives.h"
#include "../utf8.h"
#include "contract.h"
#include "marks.h"

struct Window : Bounds {
  const u8* text;
  Dialect dialect;

  // The byte at `position`, or NONE past what may be read.
  INLINE u32 ahead(u32 position) const { return position < end + !isLast ? text[position] : NONE; }
};

INLINE bool hasSpecialEnds(Dialect dialect) {
  return dialect.escape != NONE || dialect.comment != NONE;
}

INLINE bool isSpace(u32 byte) { return byte == ' ' || byte == '\t'; }
INLINE bool isLineEnd(u32 byte) { return byte == '\n' || byte == '\r'; }

INLINE bool isEscapable(Dialect dialect, u32 byte) {
  return isLineEnd(byte) || byte == dialect.delimiter || byte == dialect.quote ||
         byte == dialect.escape || byte == dialect.comment;
}

// Whether the byte goes with the separator before it.
INLINE bool isPadding(Dialect dialect, u32 byte) {
  return dialect.spaces == SPACES_DELIMIT ? isSpace(byte)
                                          : dialect.spaces == SPACES_SKIPPED && byte == ' ';
}

// The bytes of a word that can matter, whatever is around them.
struct Findings {
  u64 delimiters, quotes, lineEnds, notAscii, escapes, padding;
};

template <bool IS_PLAIN> INLINE Findings search(Window window, u32 word) {
  Dialect dialect = window.dialect;
  Findings found = {};
  if (u64 inText = bitsWithin(word, window.begin, window.end)) {
    Bytes64 bytes = ((const Bytes64*)window.text)[word];
    auto find = [&](u32 byte) { return byte == NONE ? 0 : bytes.equalTo(byte) & inText; };
    found.delimiters = find(dialect.delimiter);
    found.quotes = find(dialect.quote);
    found.notAscii = bytes.notAscii() & inText;
    u64 feeds = find('\n'), returns = find('\r') & ~(feeds >> 1);
    if (returns) {
      u32 lastBit = 63 - leadingZeros(returns);
      if (window.ahead(word * WORD_BYTES + lastBit + 1) == '\n') returns ^= 1ull << lastBit;
    }
    found.lineEnds = feeds | returns;
    if (!IS_PLAIN) {
      found.escapes = find(dialect.escape);
      if (dialect.spaces != SPACES_KEPT) found.padding = find(' ');
      if (dialect.spaces == SPACES_DELIMIT) found.padding |= find('\t');
    }
  }
  found.lineEnds |= bitAt(word, window.begin - 1);
  // The last record gets an end, also in case its own is escaped. A blank line more does no harm.
  if (window.isLast && word == window.end / WORD_BYTES && window.end > window.begin &&
      (dialect.escape != NONE || !isLineEnd(window.text[window.end - 1])))
    found.lineEnds |= bitAt(word, window.end);
  return found;
}

// This lane's share of the line ends in [start, past), quoted and escaped ones too.
INLINE u32 countLineEnds(Window window, u32 start, u32 past, u32 lane, u32 lanes) {
  u32 count = 0;
  for (u32 word = start / WORD_BYTES + lane; word * WORD_BYTES < past; word += lanes)
    count += countBits(search<true>(window, word).lineEnds & bitsWithin(word, start, past));
  return count;
}

// Whether an odd number of escape characters come before the byte, or before its CRLF.
INLINE bool isEscaped(Window window, u32 position) {
  const u8* text = window.text;
  if (position <= window.begin || position >= window.end) return false;
  u32 past = position - (text[position] == '\n' && text[position - 1] == '\r'), first = past;
  while (first > window.begin && text[first - 1] == window.dialect.escape) first--;
  return (past - first) % 2;
}

// Line ends keep their marks, since an escaped one still ends a comment.
INLINE void dropEscaped(Window window, u32 word, Findings& found) {
  u64 escaped = 0, mayBeEscaped = found.escapes << 1 | 1;
  u64 left = (found.delimiters | found.quotes) & mayBeEscaped;
  for (; left; left = withoutLowestBit(left))
    if (isEscaped(window, word * WORD_BYTES + trailingZeros(left))) escaped |= left & (0 - left);
  found.delimiters &= ~escaped, found.quotes &= ~escaped;
}

// Moves each separator's mark to the last of the spaces after it.
INLINE void takePadding(Window window, u32 word, Findings& found) {
  Dialect dialect = window.dialect;
  u64 isContinued = found.padding >> 1;
  if (word * WORD_BYTES + 64 < window.end && word * WORD_BYTES + 64 >= window.begin &&
      isPadding(dialect, window.text[word * WORD_BYTES + 64]))
    isContinued |= 1ull << 63;
  found.delimiters &= ~isContinued, found.lineEnds &= ~isContinued;

  for (u64 left = found.padding & ~isContinued; left; left = withoutLowestBit(left)) {
    u32 last = word * WORD_BYTES + trailingZeros(left), before = last - 1;
    while (before >= window.begin && isPadding(dialect, window.text[before])) before--;
    u32 separator = before < window.begin ? '\n' : window.text[before];
    u32 next = window.ahead(last + 1);
    if (dialect.escape != NONE && !isLineEnd(separator) && isEscaped(window, before)) continue;
    if (isLineEnd(separator)) found.lineEnds |= left & (0 - left);
    else if (dialect.spaces == SPACES_DELIMIT ? next != NONE && !isLineEnd(next) && !isSpace(next)
                                              : separator == dialect.delimiter)
      found.delimiters |= left & (0 - left);
  }
}

template <bool IS_PLAIN> INLINE Marks marksOf(Window window, u32 word, Findings found) {
  if (!IS_PLAIN && window.dialect.escape != NONE) dropEscaped(window, word, found);
  if (!IS_PLAIN && window.dialect.spaces != SPACES_KEPT) takePadding(window, word, found);
  return {found.delimiters | found.lineEnds, found.quotes | found.lineEnds};
}

INLINE SpecialEnds specialEndsOf(Window window, u32 word, Marks marks) {
  SpecialEnds special = {};
  u64 left = hasSpecialEnds(window.dialect) ? marks.lineEnds() : 0;
  for (; left; left = withoutLowestBit(left)) {
    u32 at = word * WORD_BYTES + trailingZeros(left), next = window.ahead(at + 1);
    if (next != NONE && next == window.dialect.comment) special.beforeComments |= left & (0 - left);
    if (window.dialect.escape == NONE || at >= window.end) continue;
    while (at >= window.begin && isPadding(window.dialect, window.text[at])) at--;
    if (isEscaped(window, at)) special.escaped |= left & (0 - left);
  }
  return special;
}

// Whether one of a word's non-ASCII bytes is in no well-formed character.
RARE bool hasInvalidByte(const u8* text, Bounds bounds, u32 word, u64 notAscii) {
  u32 base = word * WORD_BYTES, begin = bounds.begin, end = bounds.end;
  // A character that the window cuts is in a record that the next window reads again.
  for (u32 at = end - 1; !bounds.isLast && at + 3 >= end && at >= begin && text[at] >= 0x80; at--)
    notAscii &= bitsBefore(word, at);
  for (u32 back = 1; back <= 3 && base >= begin + back; back++) {
    u32 length = characterLength(text, base - back, end);
    if (length > back) notAscii &= ~0ull << (length - back);
  }
  while (notAscii) {
    u32 bit = trailingZeros(notAscii);
    u32 length = characterLength(text, base + bit, end);
    if (length == 0) return true;
    notAscii &= ~(((1ull << length) - 1) << bit);
  }
  return false;
}
