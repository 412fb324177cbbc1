// Copies and fills. Either side of a copy may be pinned memory, which lanes reach over the link.
#include "../collectives.h"
#include "contract.h"

KERNEL(4) copyRange(u8* to, const u8* from, u64 length, u32 pieceBytes) {
  forEachByWarp((length + pieceBytes - 1) / pieceBytes, [&](u64 piece) {
    u64 start = piece * pieceBytes;
    warpCopy(to + start, from + start, lesser(length - start, (u64)pieceBytes));
  });
}

KERNEL(4) copyRanges(const CopyJob* jobs, u32 count) {
  forEachByWarp(count, [&](u32 index) {
    CopyJob job = jobs[index];
    warpCopy((u8*)job.to, (const u8*)job.from, job.length);
  });
}

// Byte i of the range becomes byte i % 8 of the pattern.
KERNEL(4) fillRange(u8* to, u64 length, u64 pattern) {
  u32 head = lesser((0 - (u64)to) % 8, length);
  u64 words = (length - head) / 8;
  u64 rotated = pattern >> 8 * head | pattern << 1 << (63 - 8 * head);
  u64* aligned = (u64*)(to + head);
  forEachByLane(words, [=](u64 word) { aligned[word] = rotated; });
  forEachByLane(length - 8 * words, [&](u64 edge) {
    u64 at = edge < head ? edge : edge + 8 * words;
    to[at] = pattern >> at % 8 * 8;
  });
}
