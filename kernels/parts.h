// Divides lists of jobs among blocks and warps.
#pragma once
#include "collectives.h"

// Gives each of `jobs` jobs `parts` blocks, which call `body(job, part)`.
template <class Body> INLINE void forEachPart(u32 jobs, u32 parts, Body body) {
  for (u64 task = blockIndex(); task < (u64)jobs * parts; task += blockCount())
    body((u32)(task / parts), (u32)(task % parts));
}

INLINE Range partOf(u32 count, u32 part, u32 parts) {
  return {(u32)((u64)count * part / parts), (u32)((u64)count * (part + 1) / parts)};
}

// Gives the whole warp one lane's job.
template <class T> INLINE T broadcast(T own, u32 fromLane) {
  struct Words {
    u32 words[sizeof(T) / 4];
  } all = bitCast<Words>(own);
#pragma unroll
  for (u32& word : all.words) word = shuffle(word, fromLane);
  return bitCast<T>(all);
}

// The whole warp calls `body(job)` with the job of each lane that has one, in turn.
template <class T, class Body> INLINE void forEachLanesJob(bool hasJob, const T& own, Body body) {
#pragma unroll 1
  for (u32 lanes = warpBallot(hasJob); lanes; lanes &= lanes - 1)
    body(broadcast(own, trailingZeros(lanes)));
}

// A copy within global memory, which the whole warp makes.
struct WarpCopy {
  u8* to;
  const u8* from;
  u64 length;

  template <u32 AT_ONCE = 1> INLINE void run() const {
    warpCopy<AT_ONCE>(pointerTo<u8>((u64)to), pointerTo<u8>((u64)from), length);
  }
};

// The last of `count` ascending keys that is at most `wanted`, or else the first.
template <class Key, class KeyAt> INLINE u32 lastAtMost(u32 count, Key wanted, KeyAt keyAt) {
  u32 low = 0;
  for (u32 high = count; high - low > 1;) {
    u32 middle = low + (high - low) / 2;
    if (keyAt(middle) <= wanted) low = middle;
    else high = middle;
  }
  return low;
}
