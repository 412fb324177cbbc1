// Turns Arrow's other layouts into the plain one. They come from files, so every key is checked.
#pragma once
#include "../column.h"
#include "contract.h"
#include "../parts.h"

// More text than a chunk can hold, and an offset that no check of offsets lets pass.
constexpr u32 TOO_FAR = 1u << 31;
constexpr u32 INLINE_VIEW_BYTES = 12;
// From this length on, the whole warp copies a value.
constexpr u32 LONG_VALUE_BYTES = 256;

INLINE u64 unsignedAt(u64 array, u32 size, u32 index) {
  switch (size) {
  case 1: return ((const u8*)array)[index];
  case 2: return ((const u16*)array)[index];
  case 4: return ((const u32*)array)[index];
  default: return ((const u64*)array)[index];
  }
}

// Makes offsets of any width 32 bits wide, and counts them from `base`.
KERNEL(4) tableRebaseOffsets(const RebaseJob* jobs, u32 jobCount, u32 parts) {
  forEachPart(jobCount, parts, [&](u32 index, u32 part) {
    RebaseJob job = jobs[index];
    Range range = partOf(job.count, part, parts);
    for (u32 at = range.first + laneInBlock(); at < range.past; at += BLOCK_SIZE)
      ((u32*)job.to)[at] = lesser(unsignedAt(job.from, job.size, at) - job.base, (u64)TOO_FAR);
  });
}

// What a row's key stands for. A null has no bytes.
struct Entry {
  const u8* bytes;
  u32 length;
  bool isValid, isTrue, isMissing;
};

INLINE Entry viewedEntry(const ExpandJob& job, u32 row) {
  const u32* view = (const u32*)job.keys + 4 * (u64)row;
  u32 length = view[0], buffer = view[2], start = view[3];
  if (length <= INLINE_VIEW_BYTES) return {(const u8*)(view + 1), length, true};
  const Viewed* buffers = (const Viewed*)job.entries;
  if (buffer >= job.entryCount || (u64)start + length > buffers[buffer].length)
    return {nullptr, 0, false, false, true};
  return {(const u8*)buffers[buffer].bytes + start, length, true};
}

INLINE Entry entryOf(const ExpandJob& job, u32 row) {
  if (job.validity && !getBit((const u8*)job.validity, job.firstBit + row)) return {};
  if (job.keySize == 0) return viewedEntry(job, row);
  u64 key = unsignedAt(job.keys, job.keySize, row);
  if (key >= job.entryCount) return {nullptr, 0, false, false, true};
  if (job.entryValidity && !getBit((const u8*)job.entryValidity, key)) return {};
  const u8* entries = (const u8*)job.entries;
  const u32* offsets = (const u32*)job.entryOffsets;
  if (offsets) return {entries + offsets[key], offsets[key + 1] - offsets[key], true};
  if (job.valueSize == 0) return {nullptr, 0, true, getBit(entries, key)};
  return {entries + key * job.valueSize, job.valueSize, true};
}

struct CappedSum {
  static constexpr u32 IDENTITY = 0;
  static INLINE u32 combine(u32 a, u32 b) { return lesser((u64)a + b, (u64)TOO_FAR); }
};

// Finds the first key that stands for nothing, and how much text each part makes.
KERNEL(4) tableMeasureKeys(ExpandJob* jobs, u32 jobCount, u32 parts, ExpandPart* results) {
  forEachPart(jobCount, parts, [&](u32 index, u32 part) {
    ExpandJob job = jobs[index];
    Range rows = partOf(job.count, part, parts);
    u32 bytes = 0;
    for (u32 row = rows.first + laneInBlock(); row < rows.past; row += BLOCK_SIZE) {
      Entry entry = entryOf(job, row);
      if (entry.isMissing) atomicMinTo(&jobs[index].badRow, row);
      bytes = CappedSum::combine(bytes, entry.length);
    }
    bytes = blockReduce<CappedSum>(bytes);
    if (laneInBlock() == 0) results[(u64)index * parts + part].textBytes = bytes;
  });
}

// Copies a value for each lane of the warp.
INLINE void copyEntries(u8* to, Entry entry) {
  bool isLong = entry.length >= LONG_VALUE_BYTES;
  if (!isLong && entry.length > 0) laneCopy(to, entry.bytes, entry.length);
  forEachLanesJob(isLong, WarpCopy{to, entry.bytes, entry.length},
                  [](const WarpCopy& copy) { copy.run(); });
}

// Writes each row's value. Bitmaps, and the values of nulls, start as zeros.
KERNEL(4)
tableExpandKeys(const ExpandJob* jobs, u32 jobCount, u32 parts, const ExpandPart* places) {
  forEachPart(jobCount, parts, [&](u32 index, u32 part) {
    ExpandJob job = jobs[index];
    Range rows = partOf(job.count, part, parts);
    RunningScan<Sum> text = {places[(u64)index * parts + part].start};
    for (u32 first = rows.first; first < rows.past; first += BLOCK_SIZE) {
      u32 row = first + laneInBlock();
      Entry entry = row < rows.past ? entryOf(job, row) : Entry{};
      u64 at = job.toOffsets ? text.before(entry.length) : (u64)row * job.valueSize;
      if (job.toOffsets && row < rows.past) ((u32*)job.toOffsets)[row + 1] = at + entry.length;
      if (job.toValidity && entry.isValid) setBit((u32*)job.toValidity, job.firstBit + row);
      if (entry.isTrue) setBit((u32*)job.to, job.firstBit + row);
      copyEntries((u8*)job.to + at, entry);
    }
  });
}
