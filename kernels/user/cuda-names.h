// The names that plain CUDA C++ expects and a compiler lacks: the standard integer types under
// NVRTC, and on the CPU the common built-ins, in terms of the lane primitives.
#pragma once
#include "../lanes.h"

#ifdef __CUDACC__

typedef i8 int8_t;
typedef i16 int16_t;
typedef i32 int32_t;
typedef long int64_t;
typedef u8 uint8_t;
typedef u16 uint16_t;
typedef u32 uint32_t;
typedef unsigned long uint64_t;
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)

#else

#include <math.h>
#include <stdint.h>
#include <stdio.h>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __shared__ SHARED
#define __forceinline__ INLINE
#define __launch_bounds__(...)

struct dim3 {
  u32 x, y, z;
};
#define threadIdx (dim3{laneInBlock(), 0, 0})
#define blockIdx (dim3{blockIndex(), 0, 0})
#define blockDim (dim3{BLOCK_SIZE, 1, 1})
#define gridDim (dim3{blockCount(), 1, 1})
constexpr int warpSize = WARP_SIZE;

INLINE void __syncthreads() { syncBlock(); }
INLINE void __syncwarp(u32 = 0) { syncWarp(); }
INLINE void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
INLINE int __popc(u32 bits) { return countBits(bits); }
INLINE int __popcll(u64 bits) { return countBits(bits); }
INLINE float rsqrtf(float value) { return 1 / sqrtf(value); }
template <class T> INLINE T __ldg(const T* from) { return *from; }
template <class A, class B> INLINE auto min(A a, B b) { return b < a || a != a ? b : a; }
template <class A, class B> INLINE auto max(A a, B b) { return b > a || a != a ? b : a; }

#define COLFEED_ATOMIC(name, update)                                                               \
  template <class T, class Value> INLINE T name(T* target, Value given) {                          \
    T value = given, old, next;                                                                    \
    __atomic_load(target, &old, __ATOMIC_RELAXED);                                                 \
    do next = update;                                                                              \
    while (!__atomic_compare_exchange(target, &old, &next, true, __ATOMIC_RELAXED,                 \
                                      __ATOMIC_RELAXED));                                          \
    return old;                                                                                    \
  }
COLFEED_ATOMIC(atomicAdd, old + value)
COLFEED_ATOMIC(atomicSub, old - value)
COLFEED_ATOMIC(atomicMin, lesser(old, value))
COLFEED_ATOMIC(atomicMax, greater(old, value))
COLFEED_ATOMIC(atomicAnd, (old & value))
COLFEED_ATOMIC(atomicOr, old | value)
COLFEED_ATOMIC(atomicXor, old ^ value)
COLFEED_ATOMIC(atomicExch, value)
COLFEED_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
COLFEED_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

template <class T, class A, class B> INLINE T atomicCAS(T* target, A expected, B value) {
  return __sync_val_compare_and_swap(target, (T)expected, (T)value);
}

#endif
