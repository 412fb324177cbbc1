// Lets the compiler describe a kernel's parameters, so that launches can be checked against them.
#pragma once
#include "../column.h"
#include "contract.h"

namespace colfeed {

template <class T> struct Element {
  static constexpr u32 KIND = KIND_other, SIZE = alignof(T);
};
template <> struct Element<void> {
  static constexpr u32 KIND = KIND_other, SIZE = 1;
};
#define COLFEED_ELEMENT(T, kind)                                                                   \
  template <> struct Element<T> {                                                                  \
    static constexpr u32 KIND = kind, SIZE = sizeof(T);                                            \
  };
COLFEED_ELEMENT(bool, KIND_bool)
COLFEED_ELEMENT(char, (char)-1 < (char)1 ? KIND_int : KIND_uint)
COLFEED_ELEMENT(i8, KIND_int)
COLFEED_ELEMENT(i16, KIND_int)
COLFEED_ELEMENT(i32, KIND_int)
COLFEED_ELEMENT(long, KIND_int)
COLFEED_ELEMENT(i64, KIND_int)
COLFEED_ELEMENT(Decimal128, KIND_int)
COLFEED_ELEMENT(u8, KIND_uint)
COLFEED_ELEMENT(u16, KIND_uint)
COLFEED_ELEMENT(u32, KIND_uint)
COLFEED_ELEMENT(unsigned long, KIND_uint)
COLFEED_ELEMENT(u64, KIND_uint)
COLFEED_ELEMENT(float, KIND_float)
COLFEED_ELEMENT(double, KIND_float)
COLFEED_ELEMENT(Text, KIND_text)

template <u32 SHAPE, class T> struct Described {
  static INLINE Parameter get() { return {SHAPE, Element<T>::KIND, Element<T>::SIZE}; }
};
template <class T> struct Of : Described<SHAPE_value, T> {};
template <class T> struct Of<T*> : Described<SHAPE_output, T> {};
template <class T> struct Of<const T*> : Described<SHAPE_input, T> {};
template <class T> struct Of<Column<T>> : Described<SHAPE_column, T> {};

// Writes each parameter, and then one with the shape "end".
template <class... Types> INLINE Parameter* describe(Parameter* next, void (*)(Types...)) {
  static_assert(sizeof...(Types) <= MAX_KERNEL_ARGUMENTS, "a kernel has at most 32 parameters");
  Parameter all[] = {Of<Types>::get()..., {SHAPE_end, 0, 0}};
  for (u32 i = 0; i <= sizeof...(Types); i++) *next++ = all[i];
  return next;
}

} // namespace colfeed
