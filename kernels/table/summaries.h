// What is known of some values of a column. Each kind can add a value and merge with another, and
// src/table/stats.ts reads its words.
#pragma once
#include "../column.h"

// The sum has 128 bits, so it is exact.
template <class Wide> struct Integers {
  static constexpr bool IS_SIGNED = (Wide)-1 < (Wide)1;
  Wide least = IS_SIGNED ? ~0ull >> 1 : ~0ull, greatest = ~least;
  u64 sumLow = 0, sumHigh = 0;

  INLINE void add(Wide value) {
    merge({value, value, (u64)value, IS_SIGNED ? (u64)(value >> 63) : 0});
  }
  INLINE void merge(Integers other) {
    least = lesser(least, other.least), greatest = greater(greatest, other.greatest);
    sumLow += other.sumLow;
    sumHigh += other.sumHigh + (sumLow < other.sumLow);
  }
};

INLINE bool isLess(Decimal128 a, Decimal128 b) {
  return a.high != b.high ? a.high < b.high : a.low < b.low;
}

// The same for 128 bits, whose sum has 192.
struct Decimals {
  Decimal128 least = {~0ull, ~0ull >> 1}, greatest = {0, ~least.high};
  u64 sumLow = 0, sumMiddle = 0, sumHigh = 0;

  INLINE void add(Decimal128 value) {
    merge({value, value, value.low, (u64)value.high, (u64)(value.high >> 63)});
  }
  INLINE void merge(Decimals other) {
    if (isLess(other.least, least)) least = other.least;
    if (isLess(greatest, other.greatest)) greatest = other.greatest;
    sumLow += other.sumLow;
    u64 middle = other.sumMiddle + (sumLow < other.sumLow);
    sumMiddle += middle;
    sumHigh += other.sumHigh + (middle < other.sumMiddle) + (sumMiddle < middle);
  }
};

// The sum keeps what each addition rounds away, so it hardly depends on their order. Values that
// could overflow it, infinities and NaN included, are scaled and summed apart.
struct Floats {
  static constexpr double HUGE_VALUE = 0x1p960, HUGE_SCALE = 0x1p-64;
  // Ordered as the values are, with -0 before 0. NaN has none.
  i64 leastKey = ~0ull >> 1, greatestKey = ~leastKey;
  double sum = 0, lost = 0, hugeSum = 0;

  INLINE void add(double value) {
    if (-HUGE_VALUE < value && value < HUGE_VALUE) accumulate(value);
    else hugeSum += value * HUGE_SCALE;
    i64 bits = bitCast<i64>(value), key = bits ^ (u64)(bits >> 63) >> 1;
    if (value == value) leastKey = lesser(leastKey, key), greatestKey = greater(greatestKey, key);
  }
  INLINE void merge(Floats other) {
    leastKey = lesser(leastKey, other.leastKey);
    greatestKey = greater(greatestKey, other.greatestKey);
    accumulate(other.sum);
    lost += other.lost, hugeSum += other.hugeSum;
  }
  INLINE void accumulate(double value) { // Knuth's two-sum.
    double total = sum + value, taken = total - sum;
    lost += (sum - (total - taken)) + (value - taken);
    sum = total;
  }
};

// In the order of their bytes, which is that of their code points.
INLINE bool isBefore(Text a, Text b) {
  for (u32 at = 0; at < lesser(a.length, b.length); at++)
    if (a.bytes[at] != b.bytes[at]) return a.bytes[at] < b.bytes[at];
  return a.length < b.length;
}

struct Texts {
  Text least = {}, greatest = {};

  INLINE void add(Text value) { merge({value, value}); }
  INLINE void merge(Texts other) {
    if (!other.least.bytes) return;
    if (!least.bytes || isBefore(other.least, least)) least = other.least;
    if (!greatest.bytes || isBefore(greatest, other.greatest)) greatest = other.greatest;
  }
};
