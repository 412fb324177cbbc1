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

template <class Index> struct RangeOf {
  Index first, past;
};
typedef RangeOf<u32> Range;

// This block's part of `count` items. It is contiguous, so neighbours share a cache.
template <class Index> INLINE RangeOf<Index> blockShare(Index count) {
  Index each = count / blockCount() + (count % blockCount() != 0);
  u64 first = lesser((u64)blockIndex() * each, (u64)count);
  return {(Index)first, (Index)lesser(first + each, (u64)count)};
}

// Calls `body(item)` with whole warps until the grid has covered `count` items.
template <class Index, class Body> INLINE void forEachByWarp(Index count, Body body) {
  RangeOf<Index> share = blockShare(count);
  for (Index item = share.first + warpInBlock(); item < share.past; item += WARPS_PER_BLOCK)
    body(item);
}

// The same, with one lane an item. `body` must not use warp or block primitives.
template <class Index, class Body> INLINE void forEachByLane(Index count, Body body) {
  RangeOf<Index> share = blockShare(count);
  for (Index item = share.first + laneInBlock(); item < share.past; item += BLOCK_SIZE) body(item);
}
