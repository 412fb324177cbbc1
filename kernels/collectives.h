// Scans, reductions and work sharing, built on the lane primitives for any width.
#pragma once
#include "lanes.h"

// An operation is an associative `combine(earlier, later)` and its identity.
struct Sum {
  static constexpr u32 IDENTITY = 0;
  static INLINE u32 combine(u32 a, u32 b) { return a + b; }
};
struct Union {
  static constexpr u32 IDENTITY = 0;
  static INLINE u32 combine(u32 a, u32 b) { return a | b; }
};
struct Least {
  static constexpr u32 IDENTITY = 0xffffffffu;
  static INLINE u32 combine(u32 a, u32 b) { return lesser(a, b); }
};
struct Greatest {
  static constexpr u32 IDENTITY = 0;
  static INLINE u32 combine(u32 a, u32 b) { return greater(a, b); }
};

struct Scan {
  u32 before; // Of the earlier lanes.
  u32 total;  // Of all lanes.
};

// For commutative operations. Every lane gets the result.
template <class Operation> INLINE u32 warpReduce(u32 value) {
  for (u32 distance = 1; distance < WARP_SIZE; distance *= 2)
    value = Operation::combine(value, shuffle(value, laneIndex() ^ distance));
  return value;
}

template <class Operation> INLINE Scan warpScan(u32 value) {
  u32 lane = laneIndex();
  for (u32 distance = 1; distance < WARP_SIZE; distance *= 2) {
    u32 earlier = shuffle(value, (lane - distance) % WARP_SIZE);
    if (lane >= distance) value = Operation::combine(earlier, value);
  }
  u32 before = shuffle(value, (lane - 1) % WARP_SIZE);
  return {lane > 0 ? before : Operation::IDENTITY, shuffle(value, WARP_SIZE - 1)};
}

template <class Operation> INLINE Scan blockScan(u32 value) {
  Scan inWarp = warpScan<Operation>(value);
  if (WARPS_PER_BLOCK == 1) return inWarp;

  SHARED u32 warpTotals[WARPS_PER_BLOCK];
  syncBlock(); // An earlier scan may still be reading the totals.
  if (laneIndex() == 0) warpTotals[warpInBlock()] = inWarp.total;
  syncBlock();
  Scan result = {Operation::IDENTITY, Operation::IDENTITY};
  for (u32 warp = 0; warp < WARPS_PER_BLOCK; warp++) {
    if (warp == warpInBlock()) result.before = Operation::combine(result.total, inWarp.before);
    result.total = Operation::combine(result.total, warpTotals[warp]);
  }
  return result;
}

template <class Operation> INLINE u32 blockReduce(u32 value) {
  return blockScan<Operation>(value).total;
}

// Scans a list longer than the block: each call takes the next BLOCK_SIZE values.
template <class Operation> struct RunningScan {
  u32 total = Operation::IDENTITY;

  INLINE u32 before(u32 value) {
    Scan round = blockScan<Operation>(value);
    u32 result = Operation::combine(total, round.before);
    total = Operation::combine(total, round.total);
    return result;
  }
};

struct Range {
  u32 first, past;
};

// This block's part of `count` items. It is contiguous, so neighbours share a cache.
INLINE Range blockShare(u32 count) {
  u32 each = (count + blockCount() - 1) / blockCount();
  u32 first = lesser(blockIndex() * each, count);
  return {first, lesser(first + each, count)};
}

// Calls `body(item)` with whole warps until the grid has covered `count` items.
template <class Body> INLINE void forEachByWarp(u32 count, Body body) {
  Range share = blockShare(count);
  for (u32 item = share.first + warpInBlock(); item < share.past; item += WARPS_PER_BLOCK)
    body(item);
}

// The same, with one lane an item. `body` must not use warp or block primitives.
template <class Body> INLINE void forEachByLane(u32 count, Body body) {
  Range share = blockShare(count);
  for (u32 item = share.first + laneInBlock(); item < share.past; item += BLOCK_SIZE) body(item);
}
