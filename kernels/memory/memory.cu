// Copies and fills. Either side of a copy may be pinned memory, which lanes reach over the link.
#include "../collectives.h"

INLINE void copyPiece(u8* to, const u8* from, u64 length, u64 piece, u32 pieceBytes) {
  u64 start = piece * pieceBytes;
  if (start < length) warpCopy(to + start, from + start, lesser(length - start, (u64)pieceBytes));
}

KERNEL(4) copyRange(u8* to, const u8* from, u64 length, u32 pieceBytes) {
  forEachByWarp((length + pieceBytes - 1) / pieceBytes,
                [&](u64 piece) { copyPiece(to, from, length, piece, pieceBytes); });
}

// Doubles hold addresses exactly, and JavaScript writes them several times faster than a u64.
struct CopyJob {
  double to, from, length;
};

// The longest job has `pieces` pieces.
KERNEL(4) copyRanges(const CopyJob* jobs, u64 count, u32 pieces, u32 pieceBytes) {
  forEachByWarp(count * pieces, [&](u64 task) {
    CopyJob job = jobs[task / pieces];
    copyPiece((u8*)(u64)job.to, (const u8*)(u64)job.from, job.length, task % pieces, pieceBytes);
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
