// The state machine that decides which bytes are inside quotes, run on 64 bytes at a time.
//
//                 quote       delimiter   line end    other
//   MAY_OPEN      QUOTED      MAY_OPEN    MAY_OPEN    UNQUOTED
//   UNQUOTED      UNQUOTED    MAY_OPEN    MAY_OPEN    UNQUOTED
//   QUOTED        MAY_OPEN    QUOTED      QUOTED      QUOTED
//   COMMENT       COMMENT     COMMENT     MAY_OPEN    COMMENT
//
// MAY_OPEN holds at the start of a field and after a closing quote, where a second quote reopens
// the field: that is how "" escapes a quote. A line end outside quotes leads to COMMENT if the
// comment character follows it. An escaped line end is "other", except in a comment.
#pragma once
#include "../collectives.h"
#include "marks.h"

enum State : u32 { MAY_OPEN, UNQUOTED, QUOTED, COMMENT, STATES };

// The effect of some text is the state after it for each state before it, in two bits each.
struct Effect {
  static constexpr u32 IDENTITY = MAY_OPEN | UNQUOTED << 2 | QUOTED << 4 | COMMENT << 6;

  static INLINE u32 apply(u32 effect, u32 state) { return effect >> 2 * state & 3; }
  static INLINE u32 combine(u32 earlier, u32 later) {
    u32 both = 0;
    for (u32 state = 0; state < STATES; state++)
      both |= apply(later, apply(earlier, state)) << 2 * state;
    return both;
  }
};

struct ParsedWord {
  u64 fieldEnds, closingQuotes;
  u32 stateAfter;
};

// Every quote toggles, but for those in a comment or in the middle of an unquoted field, as in
// `3" pipe`. Such strays, and escaped line ends outside comments, are dropped from the first on:
// each corrects what is known up to the next.
template <bool HAS_SPECIAL>
INLINE ParsedWord parseWord(Marks marks, SpecialEnds special, u32 state) {
  u64 toggles = marks.quotes(), ends = marks.ends;
  u64 atStart = state == QUOTED ? ~0ull : 0;
  u64 quoted = atStart, comments = 0;
  while (toggles || HAS_SPECIAL) {
    u64 parity = runningParity(toggles) ^ atStart;
    u64 mayOpen = (ends | toggles) << 1 | (state == MAY_OPEN);
    u64 strays = toggles & parity & ~mayOpen;
    if (HAS_SPECIAL) {
      // A carry runs from each comment's start to the end of its line.
      u64 inLine = ~(marks.lineEnds() & ends);
      u64 starts = (special.beforeComments & ends & ~parity) << 1 | (state == COMMENT);
      u64 commentsAndEnds = (inLine + starts) ^ inLine;
      comments = commentsAndEnds & inLine;
      strays |= (toggles & comments) | (special.escaped & ends & ~commentsAndEnds);
    }
    if (!strays) {
      quoted = parity;
      break;
    }
    toggles &= ~(strays & (0 - strays));
    if (HAS_SPECIAL) ends &= ~(strays & (0 - strays));
  }
  bool endsInComment = HAS_SPECIAL && (comments | (special.beforeComments & ends)) >> 63;
  u32 after = quoted >> 63             ? QUOTED
              : endsInComment          ? COMMENT
              : (ends | toggles) >> 63 ? MAY_OPEN
                                       : UNQUOTED;
  return {ends & ~quoted & ~comments, toggles & ~quoted, after};
}

// The state in which each lane's word starts, from the effects of the words before it.
template <bool HAS_SPECIAL>
RARE u32 exactStartState(Marks marks, SpecialEnds special, u32 warpState) {
  u32 effect = 0;
  for (u32 state = 0; state < (HAS_SPECIAL ? STATES : COMMENT); state++)
    effect |= parseWord<HAS_SPECIAL>(marks, special, state).stateAfter << 2 * state;
  return Effect::apply(warpScan<Effect>(effect).before, warpState);
}

// One word a lane, consecutive across the warp.
template <bool HAS_SPECIAL> struct WarpWords {
  Marks marks;
  SpecialEnds special;
  bool hasQuotes;
  u32 oddLanes, mayOpenLanes;

  INLINE WarpWords(Marks own, SpecialEnds special)
      : marks(own), special(special), hasQuotes(warpBallot(own.quotes() != 0)),
        oddLanes(WARP_SIZE > 1 && hasQuotes ? warpBallot(countBits(own.quotes()) % 2) : 0),
        mayOpenLanes(warpBallot(own.all() >> 63)) {}

  // Parses this lane's word if the warp starts in `state`, which moves on to the warp's end.
  INLINE ParsedWord parse(u32& state) const {
    // Counting quotes predicts each lane's state unless there is a stray or a comment, and the
    // neighbours check it.
    u32 lane = laneIndex();
    bool isQuoted = (countBits(oddLanes & ((1u << lane) - 1)) + (state == QUOTED)) % 2;
    bool mayOpen = mayOpenLanes << 1 >> lane & 1;
    u32 predicted = lane == 0 ? state : isQuoted ? QUOTED : mayOpen ? MAY_OPEN : UNQUOTED;
    ParsedWord parsed = parseWord<HAS_SPECIAL>(marks, special, predicted);
    if (WARP_SIZE > 1 && (hasQuotes || HAS_SPECIAL)) {
      u32 arrived = shuffle(parsed.stateAfter, (lane - 1) % WARP_SIZE);
      if (warpBallot(lane > 0 && arrived != predicted)) {
        u32 exact = exactStartState<HAS_SPECIAL>(marks, special, state);
        parsed = parseWord<HAS_SPECIAL>(marks, special, exact);
      }
    }
    state = shuffle(parsed.stateAfter, WARP_SIZE - 1);
    return parsed;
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
