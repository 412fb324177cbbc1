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
// comment character follows it.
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
// `3" pipe`. Dropping the first such stray corrects the parity up to the next.
template <bool HAS_COMMENTS>
INLINE ParsedWord parseWord(Marks marks, u64 beforeComments, u32 state) {
  auto commentsOutside = [&](u64 quoted) -> u64 {
    if (!HAS_COMMENTS) return 0;
    // A carry runs from each start to the end of its line.
    u64 inLine = ~marks.lineEnds(), starts = (beforeComments & ~quoted) << 1 | (state == COMMENT);
    return ((inLine + starts) ^ inLine) & inLine;
  };
  u64 toggles = marks.quotes();
  u64 atStart = state == QUOTED ? ~0ull : 0;
  u64 quoted = atStart;
  while (toggles) {
    u64 parity = runningParity(toggles) ^ atStart;
    u64 mayOpen = (marks.ends | toggles) << 1 | (state == MAY_OPEN);
    u64 strays = toggles & ((parity & ~mayOpen) | commentsOutside(parity));
    if (!strays) {
      quoted = parity;
      break;
    }
    toggles ^= strays & (0 - strays);
  }
  u64 comments = commentsOutside(quoted);
  u32 after = quoted >> 63                                        ? QUOTED
              : HAS_COMMENTS && (comments | beforeComments) >> 63 ? COMMENT
              : (marks.ends | toggles) >> 63                      ? MAY_OPEN
                                                                  : UNQUOTED;
  return {marks.ends & ~quoted & ~comments, toggles & ~quoted, after};
}

// The state in which each lane's word starts, from the effects of the words before it.
template <bool HAS_COMMENTS>
RARE u32 exactStartState(Marks marks, u64 beforeComments, u32 warpState) {
  u32 effect = 0;
  for (u32 state = 0; state < (HAS_COMMENTS ? STATES : COMMENT); state++)
    effect |= parseWord<HAS_COMMENTS>(marks, beforeComments, state).stateAfter << 2 * state;
  return Effect::apply(warpScan<Effect>(effect).before, warpState);
}

// One word a lane, consecutive across the warp.
template <bool HAS_COMMENTS> struct WarpWords {
  Marks marks;
  u64 beforeComments; // The line ends that the comment character follows.
  bool hasQuotes;
  u32 oddLanes, mayOpenLanes;

  INLINE WarpWords(Marks own, u64 beforeComments)
      : marks(own), beforeComments(beforeComments), hasQuotes(warpBallot(own.quotes() != 0)),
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
    ParsedWord parsed = parseWord<HAS_COMMENTS>(marks, beforeComments, predicted);
    if (WARP_SIZE > 1 && (hasQuotes || HAS_COMMENTS)) {
      u32 arrived = shuffle(parsed.stateAfter, (lane - 1) % WARP_SIZE);
      if (warpBallot(lane > 0 && arrived != predicted)) {
        u32 exact = exactStartState<HAS_COMMENTS>(marks, beforeComments, state);
        parsed = parseWord<HAS_COMMENTS>(marks, beforeComments, exact);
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
