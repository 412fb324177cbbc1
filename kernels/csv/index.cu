// Finds every field and record of a window in parallel over its bytes (Stehle and Jacobsen's
// ParPaRaw). Each warp takes a span of the text:
//
//   csvMark     marks the span and counts what it holds for each state that it could start in
//   csvCompose  chains the spans, which gives each its true state and its place in the index
//   csvIndex    writes the index
//
// The text is text[begin, end) and starts on a record. A line end is imagined at begin - 1, so
// every field, the first too, starts one past an end.
#pragma once
#include "quoting.h"
#include "utf8.h"

struct Span {
  u32 effect, lineEnds, firstInvalid, hasQuotes;
  u32 fieldEnds[STATES], recordEnds[STATES];
  u32 state, fieldEndsBefore, recordEndsBefore; // From csvCompose.
};
static_assert(sizeof(Span) == SPAN_BYTES, "the host allocates the spans");

struct Window {
  const u8* text;
  u32 begin, end;
  bool isLast; // If not, text[end] is readable: it tells a last CR from half a CRLF.
  u8 delimiter;
};

// CRLF is marked at its LF.
INLINE Marks markWord(Window window, u32 word, u32& firstInvalid) {
  const u8* text = window.text;
  u64 inText = bitsWithin(word, window.begin, window.end);
  u64 delimiters = 0, quotes = 0, lineEnds = 0;
  if (inText) {
    Bytes64 bytes = ((const Bytes64*)text)[word];
    delimiters = bytes.equalTo(window.delimiter) & inText;
    quotes = bytes.equalTo('"') & inText;
    u64 feeds = bytes.equalTo('\n') & inText;
    u64 returns = bytes.equalTo('\r') & inText & ~(feeds >> 1);
    if (returns) {
      u32 lastBit = 63 - leadingZeros(returns), after = word * WORD_BYTES + lastBit + 1;
      if (after < window.end + !window.isLast && text[after] == '\n') returns ^= 1ull << lastBit;
    }
    lineEnds = feeds | returns;
    if (u64 notAscii = bytes.notAscii() & inText)
      firstInvalid =
          lesser(firstInvalid, firstInvalidByte(text, window.begin, window.end, word, notAscii));
  }
  lineEnds |= bitAt(word, window.begin - 1);
  if (window.isLast && word == window.end / WORD_BYTES && window.end > window.begin) {
    u8 last = text[window.end - 1];
    if (last != '\n' && last != '\r') lineEnds |= bitAt(word, window.end);
  }
  return {delimiters | lineEnds, quotes | lineEnds};
}

// `spanWords` is a multiple of the warp size, and `marks` has room for whole spans.
KERNEL(4)
csvMark(const u8* text, u32 begin, u32 end, u32 isLast, u32 delimiter, u32 spanCount, u32 spanWords,
        Marks* marks, Span* spans) {
  Window window = {text, begin, end, isLast != 0, (u8)delimiter};
  forEachByWarp(spanCount, [&](u32 index) {
    Span span = {0, 0, NONE};
    u32 states[STATES] = {MAY_OPEN, UNQUOTED, QUOTED};
    for (u32 step = 0; step < spanWords; step += WARP_SIZE) {
      u32 word = index * spanWords + step + laneIndex();
      Marks own = marks[word] = markWord(window, word, span.firstInvalid);
      span.lineEnds += countBits(own.lineEnds());

      WarpWords words(own);
      span.hasQuotes |= words.hasQuotes;
      u32 previousStart = STATES, fields = 0, records = 0;
#pragma unroll
      for (u32 guess = 0; guess < STATES; guess++) {
        // Guesses soon fall into the same state, and then share the work.
        if (states[guess] == previousStart) {
          states[guess] = states[guess > 0 ? guess - 1 : 0];
        } else {
          previousStart = states[guess];
          u64 fieldEnds = words.parse(states[guess]).fieldEnds;
          fields = countBits(fieldEnds);
          records = countBits(fieldEnds & own.lineEnds());
        }
        span.fieldEnds[guess] += fields;
        span.recordEnds[guess] += records;
      }
    }
#pragma unroll
    for (u32 guess = 0; guess < STATES; guess++) {
      span.effect |= states[guess] << 2 * guess;
      span.fieldEnds[guess] = warpReduce<Sum>(span.fieldEnds[guess]);
      span.recordEnds[guess] = warpReduce<Sum>(span.recordEnds[guess]);
    }
    span.lineEnds = warpReduce<Sum>(span.lineEnds);
    span.firstInvalid = warpReduce<Least>(span.firstInvalid);
    if (laneIndex() == 0) spans[index] = span;
  });
}

// Runs as one block.
KERNEL(1) csvCompose(Span* spans, u32 spanCount, Summary* summary) {
  RunningScan<Effect> effects;
  RunningScan<Sum> fieldEnds, recordEnds;
  u32 lineEnds = 0, firstInvalid = NONE, hasQuotes = 0;
  for (u32 round = 0; round < spanCount; round += BLOCK_SIZE) {
    bool exists = round + laneInBlock() < spanCount;
    Span& span = spans[exists ? round + laneInBlock() : 0];
    u32 state = Effect::apply(effects.before(exists ? span.effect : Effect::IDENTITY), MAY_OPEN);
    u32 fieldEndsBefore = fieldEnds.before(exists ? span.fieldEnds[state] : 0);
    u32 recordEndsBefore = recordEnds.before(exists ? span.recordEnds[state] : 0);
    if (!exists) continue;
    span.state = state;
    span.fieldEndsBefore = fieldEndsBefore;
    span.recordEndsBefore = recordEndsBefore;
    lineEnds += span.lineEnds;
    firstInvalid = lesser(firstInvalid, span.firstInvalid);
    hasQuotes |= span.hasQuotes;
  }

  Summary totals = {};
  totals.fields = fieldEnds.total - 1; // Less the imagined line end.
  totals.records = recordEnds.total - 1;
  totals.lineEnds = blockReduce<Sum>(lineEnds) - 1;
  totals.hasQuotes = blockReduce<Union>(hasQuotes);
  totals.endsInQuotes = Effect::apply(effects.total, MAY_OPEN) == QUOTED;
  totals.invalidByteAt = blockReduce<Least>(firstInvalid);
  totals.brokenQuoteAt = totals.raggedAt = totals.tooLongAt = totals.firstFilled = NONE;
  if (laneInBlock() == 0) *summary = totals;
}

// Whether a closing quote of this word is followed by text, as in `"Yes" he said`.
INLINE bool isTextAfterQuote(const u8* text, u32 end, const Marks* marks, u32 word, Marks own,
                             u64 closingQuotes) {
  u64 isMarked = own.all();
  for (u64 left = closingQuotes & ~(isMarked >> 1); left; left = withoutLowestBit(left)) {
    u32 next = word * WORD_BYTES + trailingZeros(left) + 1;
    if (next >= end || text[next] == '\r') continue;
    if (next % WORD_BYTES != 0 || !(marks[word + 1].all() & 1)) return true;
  }
  return false;
}

// Field i is text[fieldStarts[i], fieldStarts[i + 1] - 1), and record r holds the fields from
// recordStarts[r] up to recordStarts[r + 1].
KERNEL(4)
csvIndex(const u8* text, u32 end, const Marks* marks, const Span* spans, u32 spanCount,
         u32 spanWords, u32* fieldStarts, u32* recordStarts, Summary* summary) {
  // Lanes find uneven numbers of ends; collecting them here makes the stores coalesce.
  SHARED u16 collected[WARPS_PER_BLOCK][WARP_SIZE * WORD_BYTES];
  u16* starts = collected[warpInBlock()];

  forEachByWarp(spanCount, [&](u32 index) {
    u32 state = spans[index].state;
    u32 field = spans[index].fieldEndsBefore, record = spans[index].recordEndsBefore;
    bool hasTextAfterQuote = false;
    for (u32 step = 0; step < spanWords; step += WARP_SIZE) {
      u32 firstWord = index * spanWords + step, word = firstWord + laneIndex();
      Marks own = marks[word];
      ParsedWord parsed = WarpWords(own).parse(state);
      hasTextAfterQuote |= isTextAfterQuote(text, end, marks, word, own, parsed.closingQuotes);
      u64 fieldEnds = parsed.fieldEnds, recordEnds = fieldEnds & own.lineEnds();
      Scan counts = warpScan<Sum>(countBits(fieldEnds) | countBits(recordEnds) << 16);
      u32 fieldsBefore = counts.before & 0xffff, fields = counts.total & 0xffff;

      u32* ownRecord = recordStarts + record + (counts.before >> 16);
      for (u64 ends = recordEnds; ends; ends = withoutLowestBit(ends))
        *ownRecord++ = field + fieldsBefore + countBits(fieldEnds & (ends - 1) & ~ends);

      u16* ownStart = starts + fieldsBefore;
      for (u64 ends = fieldEnds; ends; ends = withoutLowestBit(ends))
        *ownStart++ = laneIndex() * WORD_BYTES + trailingZeros(ends) + 1;
      syncWarp();
      for (u32 i = laneIndex(); i < fields; i += WARP_SIZE)
        fieldStarts[field + i] = firstWord * WORD_BYTES + starts[i];
      syncWarp();

      field += fields;
      record += counts.total >> 16;
    }
    if (hasTextAfterQuote) atomicOrTo(&summary->hasTextAfterQuote, 1);
  });
}
