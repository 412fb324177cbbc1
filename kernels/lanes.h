// Lane primitives: the only file of colfeed's own kernels that knows its target.
//
// A grid has blocks, a block has warps, a warp has lanes. On a GPU a block is 8 warps of 32 lanes.
// On the CPU it is one warp of one lane, so barriers vanish and a kernel runs as ordinary loops.
//
// What kernels promise in return:
// - No block waits for another; a dependency between blocks is a second kernel.
// - Every lane of the warp (or block) reaches each warp (or block) primitive.
// - Nothing assumes a width: loops stride by WARP_SIZE or BLOCK_SIZE, and ballots pack bits.
// - No toolkit header is included.
// - No array of arrays holds a struct with default member values: NVRTC 12.2 gives them to the
//   first inner array alone.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;

#ifdef __CUDACC__ // ------------------------------------------------------------------------- GPU

constexpr u32 WARP_SIZE = 32;
constexpr u32 BLOCK_SIZE = 256;
constexpr u32 ALL_LANES = 0xffffffffu;

// `blocks` is how many must fit a multiprocessor at once, which caps the kernel's registers.
#define KERNEL(blocks) extern "C" __global__ void __launch_bounds__(BLOCK_SIZE, blocks)
#define EXPORT_KERNEL(name)
#define INLINE __device__ __forceinline__
#define RARE __device__ __noinline__
#define TABLE __device__ const
#define SHARED __shared__

INLINE u32 laneInBlock() { return threadIdx.x; }
INLINE u32 blockIndex() { return blockIdx.x; }
INLINE u32 blockCount() { return gridDim.x; }
INLINE void syncBlock() { __syncthreads(); }
INLINE void syncWarp() { __syncwarp(); }
INLINE u32 warpBallot(bool vote) { return __ballot_sync(ALL_LANES, vote); }
INLINE u32 shuffle(u32 value, u32 fromLane) { return __shfl_sync(ALL_LANES, value, fromLane); }

INLINE void atomicAddTo(u32* target, u32 value) { atomicAdd(target, value); }
INLINE u32 fetchAndAdd(u32* target, u32 value) { return atomicAdd(target, value); }
INLINE void atomicOrTo(u32* target, u32 value) { atomicOr(target, value); }
template <class T, class V> INLINE void atomicMinTo(T* target, V value) {
  atomicMin(target, (T)value);
}
INLINE void atomicMaxTo(u32* target, u32 value) { atomicMax(target, value); }

// The compiler then knows that this is not shared memory, and may reorder accesses to the two.
template <class T> INLINE T* pointerTo(u64 address) {
  T* pointer = (T*)address;
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

template <class T> INLINE T* locateShared(T* array) { return array; }

INLINE void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}
// Any lanes of the block may do this to one word at once.
INLINE void orIntoShared(u32* target, u32 value) { atomicOr(target, value); }

// Copies 4 or 8 bytes to shared memory. They are there once the lane has called finishStaging.
#if __CUDA_ARCH__ >= 800
template <class T> INLINE void stageWord(T* to, const T* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"((u32)__cvta_generic_to_shared(to)),
               "l"(from), "n"(sizeof(T)));
}
INLINE void finishStaging() { asm volatile("cp.async.wait_all;" ::: "memory"); }
#else
template <class T> INLINE void stageWord(T* to, const T* from) { *to = *from; }
INLINE void finishStaging() {}
#endif

INLINE u32 countBits(u32 bits) { return __popc(bits); }
INLINE u32 countBits(u64 bits) { return __popcll(bits); }
// These need at least one bit set.
INLINE u32 leadingZeros(u64 bits) { return __clzll(bits); }
INLINE u32 trailingZeros(u32 bits) { return __clz(__brev(bits)); }
INLINE u32 trailingZeros(u64 bits) { return __clzll(__brevll(bits)); }
INLINE u64 reversedBytes(u64 bytes) {
  return (u64)__byte_perm(bytes, 0, 0x0123) << 32 | __byte_perm(bytes >> 32, 0, 0x0123);
}
INLINE u64 multiplyHigh(u64 a, u64 b) { return __umul64hi(a, b); }
INLINE u32 dotBytes(u32 a, u32 b, u32 sum) { // NVRTC 12.2 declares __dp4a but does not define it.
  asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}

#else // ------------------------------------------------------------------------------------- CPU

#define KERNEL(blocks) static void
#define INLINE inline __attribute__((always_inline))
#define RARE static __attribute__((noinline))
#define TABLE static const
#define SHARED static thread_local // Off the stack, which a foreign call keeps small.

// Another execution model, such as full warps for testing, may define this part ahead of the file.
#ifndef LANES_PROVIDED
#define ONE_LANE
constexpr u32 WARP_SIZE = 1;
constexpr u32 BLOCK_SIZE = 1;

INLINE u32 laneInBlock() { return 0; }
INLINE void syncBlock() {}
INLINE void syncWarp() {}
INLINE u32 warpBallot(bool vote) { return vote; }
INLINE u32 shuffle(u32 value, u32) { return value; }
template <class Body> INLINE void runBlock(Body body) { body(); }
#endif

static thread_local u32 currentBlock, currentBlockCount;
INLINE u32 blockIndex() { return currentBlock; }
INLINE u32 blockCount() { return currentBlockCount; }

// Each argument arrives in whole 8-byte slots, as it does on the GPU.
template <class T> INLINE T takeArgument(const u64*& slots) {
  const T* argument = (const T*)slots;
  slots += (sizeof(T) + 7) / 8;
  return *argument;
}

template <class... Bound> INLINE void callWithSlots(void (*kernel)(Bound...), const u64* slots) {
  struct Call { // Braces, unlike a call's parentheses, evaluate from left to right.
    Call(void (*kernel)(Bound...), Bound... arguments) { kernel(arguments...); }
  };
  Call{kernel, takeArgument<Bound>(slots)...};
}

#define EXPORT_KERNEL(name)                                                                        \
  extern "C" __attribute__((visibility("default"))) void run_##name(const u64* slots, u32 first,   \
                                                                    u32 past, u32 blocks) {        \
    currentBlockCount = blocks;                                                                    \
    for (currentBlock = first; currentBlock < past; currentBlock++)                                \
      runBlock([=] { callWithSlots(name, slots); });                                               \
  }

INLINE u32 fetchAndAdd(u32* target, u32 value) {
  return __atomic_fetch_add(target, value, __ATOMIC_RELAXED);
}
INLINE void atomicAddTo(u32* target, u32 value) { fetchAndAdd(target, value); }
INLINE void atomicOrTo(u32* target, u32 value) {
  __atomic_fetch_or(target, value, __ATOMIC_RELAXED);
}
template <class T> INLINE bool replaced(T* target, T& seen, T value) {
  return __atomic_compare_exchange_n(target, &seen, value, true, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED);
}
template <class T, class V> INLINE void atomicMinTo(T* target, V value) {
  T seen = __atomic_load_n(target, __ATOMIC_RELAXED);
  while ((T)value < seen && !replaced(target, seen, (T)value)) {}
}
INLINE void atomicMaxTo(u32* target, u32 value) {
  u32 seen = __atomic_load_n(target, __ATOMIC_RELAXED);
  while (value > seen && !replaced(target, seen, value)) {}
}

template <class T> INLINE T* pointerTo(u64 address) { return (T*)address; }
// Otherwise the thread's copy of a shared array is looked up again, by a call, for each access.
template <class T> INLINE T* locateShared(T* array) {
  asm("" : "+r"(array));
  return array;
}
INLINE void prefetch(const void* address) { __builtin_prefetch(address); }
INLINE void orIntoShared(u32* target, u32 value) { *target |= value; }
template <class T> INLINE void stageWord(T* to, const T* from) { *to = *from; }
INLINE void finishStaging() {}

#if defined(__x86_64__) && !defined(__POPCNT__)
// Without the instruction, the builtin is a call into libgcc.
INLINE u32 countBits(u64 bits) {
  u64 pairs = bits - (bits >> 1 & 0x5555555555555555);
  u64 nibbles = (pairs & 0x3333333333333333) + (pairs >> 2 & 0x3333333333333333);
  return ((nibbles + (nibbles >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}
#else
INLINE u32 countBits(u64 bits) { return __builtin_popcountll(bits); }
#endif
INLINE u32 countBits(u32 bits) { return countBits((u64)bits); }
INLINE u32 leadingZeros(u64 bits) { return __builtin_clzll(bits); }
INLINE u32 trailingZeros(u32 bits) { return __builtin_ctz(bits); }
INLINE u32 trailingZeros(u64 bits) { return __builtin_ctzll(bits); }
INLINE u64 reversedBytes(u64 bytes) { return __builtin_bswap64(bytes); }
INLINE u64 multiplyHigh(u64 a, u64 b) { return (unsigned __int128)a * b >> 64; }
INLINE u32 dotBytes(u32 a, u32 b, u32 sum) {
  for (u32 shift = 0; shift < 32; shift += 8) sum += (a >> shift & 0xff) * (b >> shift & 0xff);
  return sum;
}

#endif // ---------------------------------------------------------------------------- Both targets

constexpr u32 WARPS_PER_BLOCK = BLOCK_SIZE / WARP_SIZE;
INLINE u32 laneIndex() { return laneInBlock() % WARP_SIZE; }
INLINE u32 warpInBlock() { return laneInBlock() / WARP_SIZE; }

template <class T> INLINE T lesser(T a, T b) { return a < b ? a : b; }
template <class T> INLINE T greater(T a, T b) { return a > b ? a : b; }

template <class To, class From> INLINE To bitCast(From value) {
  union {
    From from;
    To to;
  } both = {value};
  return both.to;
}

// 64 aligned bytes, searched all at once. Bit i of a result stands for byte i.
#if defined(ONE_LANE) && defined(__SSE2__)
struct Bytes64 {
  typedef char Vector __attribute__((vector_size(16)));
  Vector parts[4];

  template <class Test> INLINE u64 topBits(Test test) const {
    u64 bits = 0;
    for (u32 i = 0; i < 4; i++) bits |= (u64)__builtin_ia32_pmovmskb128(test(parts[i])) << 16 * i;
    return bits;
  }
  INLINE u64 equalTo(u8 ascii) const {
    return topBits([=](Vector part) { return (Vector)(part == (char)ascii); });
  }
  INLINE u64 notAscii() const {
    return topBits([](Vector part) { return part; });
  }
};
#else
struct alignas(16) Bytes64 {
  u32 words[16];

  // `test` sets the top bit of the bytes that it selects; a dot product packs eight of them.
  template <class Test> INLINE u64 topBits(Test test) const {
    u64 bits = 0;
#pragma unroll
    for (u32 i = 0; i < 8; i++) {
      u32 low = dotBytes(test(words[2 * i]) & 0x80808080u, 0x08040201u, 0);
      bits |= (u64)(dotBytes(test(words[2 * i + 1]) & 0x80808080u, 0x80402010u, low) >> 7) << 8 * i;
    }
    return bits;
  }
  INLINE u64 equalTo(u8 ascii) const {
    u32 pattern = ascii * 0x01010101u;
    return topBits(
        [=](u32 word) { return ~((((word & 0x7f7f7f7fu) ^ pattern) + 0x7f7f7f7fu) | word); });
  }
  INLINE u64 notAscii() const {
    return topBits([](u32 word) { return word; });
  }
};
#endif

// ByteReader reads a byte range from the front, eight bytes at a time, at any alignment. The bytes
// of peek() past `left` are unspecified, and skip() takes at most 8.
// laneCopy and warpCopy copy between ranges that do not overlap, alone or with the whole warp.
// A lane of warpCopy<N> loads N words before it stores one.
#ifdef ONE_LANE
struct ByteReader {
  const u8* next;
  u32 left;

  INLINE ByteReader(const u8* start, u32 length) : next(start), left(length) {}
  INLINE u64 peek() const { // The CPU device pads its memory, so the spare bytes are readable.
    u64 bytes;
    __builtin_memcpy(&bytes, next, 8);
    return bytes;
  }
  INLINE void skip(u32 count) { next += count, left -= count; }
};

INLINE void laneCopy(u8* to, const u8* from, u32 length) { __builtin_memcpy(to, from, length); }
template <u32 = 1> INLINE void warpCopy(u8* to, const u8* from, u32 length) {
  __builtin_memcpy(to, from, length);
}
#else
// The eight bytes that start within the first of two neighbouring words.
INLINE u64 joinWords(u64 low, u64 high, u32 skippedBytes) {
  return low >> 8 * skippedBytes | high << 1 << (63 - 8 * skippedBytes);
}

// A scattered load costs a GPU the same at any width, so each aligned word is loaded once.
struct ByteReader {
  const u64* word;
  u64 low, high;
  u32 offset, left;

  INLINE ByteReader(const u8* start, u32 length) : offset((u64)start % 8), left(length) {
    word = (const u64*)(start - offset);
    low = left > 0 ? word[0] : 0;
    high = offset + left > 8 ? word[1] : 0;
  }
  INLINE u64 peek() const { return joinWords(low, high, offset); }
  INLINE void skip(u32 count) {
    offset += count, left -= count;
    if (offset < 8) return;
    offset -= 8, word++, low = high;
    if (offset + left > 8) high = word[1];
  }
};

INLINE void laneCopy(u8* to, const u8* from, u32 length) {
  for (ByteReader reader(from, length); reader.left > 0; to += 8) {
    u64 bytes = reader.peek();
#pragma unroll
    for (u32 i = 0; i < 8; i++)
      if (i < reader.left) to[i] = bytes >> 8 * i;
    reader.skip(lesser(reader.left, 8u));
  }
}

template <u32 AT_ONCE = 1> INLINE void warpCopy(u8* to, const u8* from, u32 length) {
  u32 head = lesser((u32)(0 - (u64)to) % 8, length);
  u32 words = (length - head) / 8;
  // Lanes 0 to 7 take the bytes before the aligned words, and the others the bytes after them.
  u32 lane = laneIndex();
  u32 edge = lane < 8 ? lane : head + 8 * words + lane - 8;
  bool hasEdge = edge < (lane < 8 ? head : length);
  u8 edgeByte = hasEdge ? from[edge] : 0;

  u32 offset = (u64)(from + head) % 8;
  const u64* source = (const u64*)(from + head - offset);
  auto wordAt = [&](u32 i) { return joinWords(source[i], offset ? source[i + 1] : 0, offset); };
  u32 i = lane;
  for (; AT_ONCE > 1 && i + (AT_ONCE - 1) * WARP_SIZE < words; i += AT_ONCE * WARP_SIZE) {
    u64 loaded[AT_ONCE];
    for (u32 k = 0; k < AT_ONCE; k++) loaded[k] = wordAt(i + k * WARP_SIZE);
    for (u32 k = 0; k < AT_ONCE; k++) ((u64*)(to + head))[i + k * WARP_SIZE] = loaded[k];
  }
  for (; i < words; i += WARP_SIZE) ((u64*)(to + head))[i] = wordAt(i);
  if (hasEdge) to[edge] = edgeByte;
}
#endif
