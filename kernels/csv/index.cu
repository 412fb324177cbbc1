// Finds every field and record of a window in parallel over its bytes (Stehle and Jacobsen's
// ParPaRaw). Each warp takes a span of the text:
//
//   csvMark     marks the span and counts what it holds for each state that it could start in
//   csvCompose  chains the spans, which gives each its true state and its place in the index
//   csvIndex    writes the index
#pragma once
#include "quoting.h"
#include "window.h"

struct alignas(16) Span {
  u32 effect, lineEnds, hasInvalidByte, hasQuotes;
  u32 fieldEnds[STATES], recordEnds[STATES];
};
// What comes before a span.
struct alignas(16) Start {
  u32 state, fieldEnds, recordEnds;
};
static_assert(sizeof(Span) == SPAN_BYTES && sizeof(Start) == START_BYTES,
              "the host allocates them");

// In csvCompose each lane chains a run of neighbouring spans. Their slots are a block apart, so
// that the lanes' loads coalesce. The host allocates whole blocks of slots.
INLINE u32 runLength(u32 spanCount) { return (spanCount + BLOCK_SIZE - 1) / BLOCK_SIZE; }
INLINE u32 slotOf(u32 span, u32 spanCount) {
  return span % runLength(spanCount) * BLOCK_SIZE + span / runLength(spanCount);
}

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

    WarpWords<!IS_PLAIN> words(own, IS_PLAIN ? SpecialEnds{} : specialEndsOf(window, word, own));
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

template <bool IS_PLAIN>
INLINE void markSpans(Window window, u32 spanCount, u32 spanWords, Marks* marks, Span* spans) {
  forEachByWarp(spanCount, [&](u32 index) {
    Span span = markSpan<IS_PLAIN>(window, index * spanWords, spanWords, marks);
    if (laneIndex() == 0) spans[slotOf(index, spanCount)] = span;
  });
}

// `spanWords` is a multiple of the warp size, and `marks` has room for whole spans.
KERNEL(4)
csvMarkPlain(const u8* text, Bounds bounds, Dialect dialect, u32 spanCount, u32 spanWords,
             Marks* marks, Span* spans) {
  markSpans<true>({bounds, text, dialect}, spanCount, spanWords, marks, spans);
}

KERNEL(2)
csvMark(const u8* text, Bounds bounds, Dialect dialect, u32 spanCount, u32 spanWords, Marks* marks,
        Span* spans) {
  markSpans<false>({bounds, text, dialect}, spanCount, spanWords, marks, spans);
}

// Runs as one block.
KERNEL(1)
csvCompose(const Span* __restrict__ spans, u32 spanCount, Start* __restrict__ starts,
           Summary* summary) {
  u32 first = lesser(laneInBlock() * runLength(spanCount), spanCount);
  u32 count = lesser(runLength(spanCount), spanCount - first);
  u32 effect = Effect::IDENTITY, lineEnds = 0, hasInvalidByte = 0, hasQuotes = 0;
#pragma unroll 6
  for (u32 i = 0; i < count; i++) {
    const Span& span = spans[i * BLOCK_SIZE + laneInBlock()];
    effect = Effect::combine(effect, span.effect);
    lineEnds += span.lineEnds, hasInvalidByte |= span.hasInvalidByte, hasQuotes |= span.hasQuotes;
  }
  Scan effects = blockScan<Effect>(effect);

  auto chain = [&](Start start, auto visit) {
#pragma unroll 6
    for (u32 i = 0; i < count; i++) {
      u32 slot = i * BLOCK_SIZE + laneInBlock();
      visit(slot, start);
      const Span& span = spans[slot];
      start = {Effect::apply(span.effect, start.state),
               start.fieldEnds + span.fieldEnds[start.state],
               start.recordEnds + span.recordEnds[start.state]};
    }
    return start;
  };
  u32 state = Effect::apply(effects.before, MAY_OPEN);
  Start sums = chain({state}, [](u32, Start) {});
  Scan fieldEnds = blockScan<Sum>(sums.fieldEnds), recordEnds = blockScan<Sum>(sums.recordEnds);
  chain({state, fieldEnds.before, recordEnds.before},
        [&](u32 slot, Start start) { starts[slot] = start; });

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
csvIndex(const u8* text, Bounds bounds, Dialect dialect, const Marks* marks,
         const Start* spanStarts, u32 spanCount, u32 spanWords, u32* fieldStarts, u32* recordStarts,
         Summary* summary) {
  Window window = {bounds, text, dialect};
  // Lanes find uneven numbers of ends; collecting them here makes the stores coalesce.
  SHARED u16 collected[WARPS_PER_BLOCK][WARP_SIZE * WORD_BYTES];
  u16* starts = collected[warpInBlock()];

  forEachByWarp(spanCount, [&](u32 index) {
    Start start = spanStarts[slotOf(index, spanCount)];
    u32 state = start.state, field = start.fieldEnds, record = start.recordEnds;
    bool hasTextAfterQuote = false;
    for (u32 step = 0; step < spanWords; step += WARP_SIZE) {
      u32 firstWord = index * spanWords + step, word = firstWord + laneIndex();
      Marks own = marks[word];
      ParsedWord parsed = !hasSpecialEnds(dialect)
                              ? WarpWords<false>(own, {}).parse(state)
                              : WarpWords<true>(own, specialEndsOf(window, word, own)).parse(state);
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
