#pragma once
#include "../collectives.h"

// Gives each of `jobs` jobs `parts` blocks, which call `body(job, part)`.
template <class Body> INLINE void forEachPart(u32 jobs, u32 parts, Body body) {
  for (u64 task = blockIndex(); task < (u64)jobs * parts; task += blockCount())
    body((u32)(task / parts), (u32)(task % parts));
}

INLINE Range partOf(u32 count, u32 part, u32 parts) {
  return {(u32)((u64)count * part / parts), (u32)((u64)count * (part + 1) / parts)};
}
