// Finds every field and record of a window in parallel over its bytes (Stehle and Jacobsen's
// ParPaRaw). Each warp takes a span of the text:
//
//   csvMark     marks the span and counts what it holds for each state that it could start in
//   csvCompose  chains the spans, which gives each its true state and its place in the index
//   csvIndex    writes the index
#pragma once
#include "quoting.h"
#include "window.h"

struct Span {
  u32 effect, lineEnds, hasInvalidByte, hasQuotes;
  u32 fieldEnds[STATES], recordEnds[STATES];
  u32 state, fieldEndsBefore, recordEndsBefore; // From csvCompose.
};
static_assert(sizeof(Span) == SPAN_BYTES, "the host allocates the spans");

// A plain dialect gets code of its own, which knows no escapes, spaces or comments.
template <bool IS_PLAIN>
INLINE Span markSpan(Window window, u32 firstWord, u32 spanWords, Marks* marks) {
  constexpr u32 GUESSES = IS_PLAIN ? COMMENT : STATES;
  Span span = {};
  u32 states[STATES] = {MAY_OPEN, UNQUOTED, QUOTED, COMMENT};
  for (u32 step = 0; step < spanWords; step += WARP_SIZE) {
    u32 word = firstWord + step + laneIndex();
    Findings found = search<IS_PLAIN>(window, word);
    span.lineEnds += countBits(found.lineEnds);
    if (found.notAscii)
      span.hasInvalidByte |= hasInvalidByte(window.text, window, word, found.notAscii);
    Marks own = marks[word] = marksOf<IS_PLAIN>(window, word, found);

    WarpWords<!IS_PLAIN> words(own, IS_PLAIN ? 0 : endsBeforeComments(window, word, own));
    span.hasQuotes |= words.hasQuotes;
    u32 previousStart = STATES, fields = 0, records = 0;
#pragma unroll
    for (u32 guess = 0; guess < GUESSES; guess++) {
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
  for (u32 guess = 0; guess < GUESSES; guess++) {
    span.effect |= states[guess] << 2 * guess;
    span.fieldEnds[guess] = warpReduce<Sum>(span.fieldEnds[guess]);
    span.recordEnds[guess] = warpReduce<Sum>(span.recordEnds[guess]);
  }
  span.lineEnds = warpReduce<Sum>(span.lineEnds);
  span.hasInvalidByte = warpBallot(span.hasInvalidByte);
  return span;
}

// `spanWords` is a multiple of the warp size, and `marks` has room for whole spans.
KERNEL(4)
csvMark(const u8* text, Bounds bounds, Dialect dialect, u32 spanCount, u32 spanWords, Marks* marks,
        Span* spans) {
  Window window = {bounds, text, dialect};
  forEachByWarp(spanCount, [&](u32 index) {
    Span span = isPlain(dialect) ? markSpan<true>(window, index * spanWords, spanWords, marks)
                                 : markSpan<false>(window, index * spanWords, spanWords, marks);
    if (laneIndex() == 0) spans[index] = span;
  });
}

// Runs as one block.
KERNEL(1) csvCompose(Span* spans, u32 spanCount, Summary* summary) {
  RunningScan<Effect> effects;
  RunningScan<Sum> fieldEnds, recordEnds;
  u32 lineEnds = 0, hasInvalidByte = 0, hasQuotes = 0;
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
    hasInvalidByte |= span.hasInvalidByte;
    hasQuotes |= span.hasQuotes;
  }

  Summary totals = {};
  totals.fields = fieldEnds.total - 1; // Less the imagined line end.
  totals.records = recordEnds.total - 1;
  totals.lineEnds = blockReduce<Sum>(lineEnds) - 1;
  totals.hasQuotes = blockReduce<Union>(hasQuotes);
  totals.endsInQuotes = Effect::apply(effects.total, MAY_OPEN) == QUOTED;
  totals.hasInvalidByte = blockReduce<Union>(hasInvalidByte);
  totals.firstFilled = totals.firstUneven = NONE;
  totals.invalidByteAt = totals.brokenQuoteAt = totals.raggedAt = totals.tooWideAt = NONE;
  if (laneInBlock() == 0) *summary = totals;
}

// Whether a closing quote of this word may be followed by text, as in `"Yes" he said`.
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
csvIndex(const u8* text, Bounds bounds, Dialect dialect, const Marks* marks, const Span* spans,
         u32 spanCount, u32 spanWords, u32* fieldStarts, u32* recordStarts, Summary* summary) {
  Window window = {bounds, text, dialect};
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
      ParsedWord parsed =
          dialect.comment == NONE
              ? WarpWords<false>(own, 0).parse(state)
              : WarpWords<true>(own, endsBeforeComments(window, word, own)).parse(state);
      hasTextAfterQuote |=
          isTextAfterQuote(text, bounds.end, marks, word, own, parsed.closingQuotes);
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
