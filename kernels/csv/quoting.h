// The state machine that decides which bytes are inside quotes, run on 64 bytes at a time.
//
//                 quote       delimiter or line end   other
//   MAY_OPEN      QUOTED      MAY_OPEN                UNQUOTED
//   UNQUOTED      UNQUOTED    MAY_OPEN                UNQUOTED
//   QUOTED        MAY_OPEN    QUOTED                  QUOTED
//
// MAY_OPEN holds at the start of a field and after a closing quote, where a second quote reopens
// the field: that is how "" escapes a quote.
#pragma once
#include "../collectives.h"
#include "marks.h"

enum State : u32 { MAY_OPEN, UNQUOTED, QUOTED, STATES };

// The effect of some text is the state after it for each state before it, in two bits each.
struct Effect {
  static constexpr u32 IDENTITY = MAY_OPEN | UNQUOTED << 2 | QUOTED << 4;

  static INLINE u32 apply(u32 effect, u32 state) { return effect >> 2 * state & 3; }
  static INLINE u32 combine(u32 earlier, u32 later) {
    u32 both = 0;
    for (u32 state = 0; state < STATES; state++)
      both |= apply(later, apply(earlier, state)) << 2 * state;
    return both;
  }
};

struct ParsedWord {
  u64 quoted;
  u32 stateAfter;
};

// Every quote toggles, but for those in the middle of an unquoted field, as in `3" pipe`.
// Dropping the first such stray corrects the parity up to the next.
INLINE ParsedWord parseWord(Marks marks, u32 state) {
  u64 toggles = marks.quotes();
  u64 atStart = state == QUOTED ? ~0ull : 0;
  u64 quoted = atStart;
  while (toggles) {
    u64 parity = runningParity(toggles) ^ atStart;
    u64 mayOpen = (marks.ends | toggles) << 1 | (state == MAY_OPEN);
    u64 strays = toggles & parity & ~mayOpen;
    if (!strays) {
      quoted = parity;
      break;
    }
    toggles ^= strays & (0 - strays);
  }
  return {quoted, quoted >> 63 ? QUOTED : (marks.ends | toggles) >> 63 ? MAY_OPEN : UNQUOTED};
}

// One word a lane, consecutive across the warp.
struct WarpWords {
  Marks marks;
  u32 effectBefore = Effect::IDENTITY;

  INLINE explicit WarpWords(Marks own) : marks(own) {
    // Without a quote nothing enters or leaves QUOTED, and the other two states act alike.
    if (WARP_SIZE == 1 || !warpBallot(marks.quotes() != 0)) return;
    u32 effect = 0;
    for (u32 state = 0; state < STATES; state++)
      effect |= parseWord(marks, state).stateAfter << 2 * state;
    effectBefore = warpScan<Effect>(effect).before;
  }

  // This lane's ends outside quotes if the warp starts in `state`, which moves on to the warp's end.
  INLINE u64 fieldEnds(u32& state) const {
    ParsedWord parsed = parseWord(marks, Effect::apply(effectBefore, state));
    state = shuffle(parsed.stateAfter, WARP_SIZE - 1);
    return marks.ends & ~parsed.quoted;
  }
};

struct QuotedField {
  u32 escapes;       // The number of "" pairs.
  bool hasTextAfter; // Something follows the closing quote.
  bool spansLines;
};

// Describes a whole field that starts with a quote, from its marks alone.
INLINE QuotedField inspectQuoted(const Marks* marks, u32 start, u32 end) {
  u32 quoteCount = 0;
  u64 outside = 0, lineEnds = 0;
  for (u32 word = start / WORD_BYTES; word * WORD_BYTES < end; word++) {
    Marks own = marks[word];
    u64 inField = bitsWithin(word, start, end);
    u64 quotes = own.quotes() & inField;
    u64 quoted = runningParity(quotes) ^ (quoteCount % 2 ? ~0ull : 0);
    outside |= inField & ~quoted & ~quotes;
    lineEnds |= inField & own.lineEnds();
    quoteCount += countBits(quotes);
  }
  return {quoteCount / 2 - 1, outside != 0, lineEnds != 0};
}
