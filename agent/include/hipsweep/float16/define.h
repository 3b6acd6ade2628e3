// Defines a 16-bit float type, its pair, and the functions that carry its NAME (half or bfloat16).
#pragma once

#include <hipsweep/float16/formats.h>
#include <hipsweep/float16/scalar.h>
#include <hipsweep/float16/pair.h>
#include <hipsweep/float16/memory.h>

// Every function is a template, so that neither type is instantiated until a kernel uses it: that saves NVRTC about
// 15 ms a build. In them __T is the scalar or the pair, and __Exactly<__T> a parameter that converts as usual.
#define HIPSWEEP_OF(TYPE)     \
  template <class __T = TYPE> \
  HIPSWEEP_INLINE
template <class T>
using __Exactly = hipsweep_detail::Converted<T>;
template <class Pair>
using __Element = typename Pair::Scalar;

#define HIPSWEEP_DEFINE_FLOAT16(NAME, SCALAR, PAIR)                                                                 \
  using SCALAR = hipsweep_float16<hipsweep_##NAME##_format>;                                                        \
  using PAIR = hipsweep_float16x2<hipsweep_##NAME##_format>;                                                        \
  using SCALAR##_raw = hipsweep_raw16<hipsweep_##NAME##_format>;                                                    \
  using PAIR##_raw = hipsweep_raw16x2<hipsweep_##NAME##_format>;                                                    \
                                                                                                                    \
  HIPSWEEP_OF(SCALAR) float __##NAME##2float(__Exactly<__T> __a) { return __a; }                                    \
  HIPSWEEP_OF(SCALAR) __T __float2##NAME(float __a) { return __a; }                                                 \
  HIPSWEEP_OF(SCALAR) __T __float2##NAME##_rn(float __a) { return __a; }                                            \
  HIPSWEEP_OF(SCALAR) __T __double2##NAME(double __a) { return __a; }                                               \
  HIPSWEEP_OF(SCALAR) __T __int2##NAME##_rn(int __a) { return __a; }                                                \
  HIPSWEEP_OF(SCALAR) __T __uint2##NAME##_rn(unsigned __a) { return __a; }                                          \
  HIPSWEEP_OF(SCALAR) int __##NAME##2int_rn(__Exactly<__T> __a) { return __float2int_rn(__a); }                     \
  HIPSWEEP_OF(SCALAR) int __##NAME##2int_rz(__Exactly<__T> __a) { return __float2int_rz(__a); }                     \
                                                                                                                    \
  HIPSWEEP_OF(SCALAR) short __##NAME##_as_short(__Exactly<__T> __a) { return __a.__x; }                             \
  HIPSWEEP_OF(SCALAR) unsigned short __##NAME##_as_ushort(__Exactly<__T> __a) { return __a.__x; }                   \
  HIPSWEEP_OF(SCALAR) __T __short_as_##NAME(short __a) { return __T::hipsweep_from_bits(__a); }                     \
  HIPSWEEP_OF(SCALAR) __T __ushort_as_##NAME(unsigned short __a) { return __T::hipsweep_from_bits(__a); }           \
                                                                                                                    \
  HIPSWEEP_OF(PAIR) float2 __##NAME##22float2(__Exactly<__T> __a) { return {__low2float(__a), __high2float(__a)}; } \
  HIPSWEEP_OF(PAIR) __T __float22##NAME##2_rn(float2 __a) { return __T::hipsweep_from_floats(__a); }                \
  HIPSWEEP_OF(PAIR) __T __float2##NAME##2_rn(float __a) { return __T::hipsweep_from_floats(__a, __a); }             \
  HIPSWEEP_OF(PAIR) __T __floats2##NAME##2_rn(float __a, float __b) { return __T::hipsweep_from_floats(__a, __b); } \
                                                                                                                    \
  HIPSWEEP_OF(PAIR) __T make_##NAME##2(__Element<__T> __a, __Element<__T> __b) { return {__a, __b}; }               \
  HIPSWEEP_OF(PAIR) __T __halves2##NAME##2(__Element<__T> __a, __Element<__T> __b) { return {__a, __b}; }           \
  HIPSWEEP_OF(PAIR) __T __##NAME##2##NAME##2(__Element<__T> __a) { return {__a, __a}; }                             \
  HIPSWEEP_OF(PAIR) __Element<__T> __low2##NAME(__Exactly<__T> __a) { return __a.__low(); }                         \
  HIPSWEEP_OF(PAIR) __Element<__T> __high2##NAME(__Exactly<__T> __a) { return __a.__high(); }                       \
  HIPSWEEP_OF(PAIR) __T __low2##NAME##2(__Exactly<__T> __a) { return {__a.__low(), __a.__low()}; }                  \
  HIPSWEEP_OF(PAIR) __T __high2##NAME##2(__Exactly<__T> __a) { return {__a.__high(), __a.__high()}; }               \
  HIPSWEEP_OF(PAIR) __T __lows2##NAME##2(__Exactly<__T> __a, __Exactly<__T> __b) {                                  \
    return {__a.__low(), __b.__low()};                                                                              \
  }                                                                                                                 \
  HIPSWEEP_OF(PAIR) __T __highs2##NAME##2(__Exactly<__T> __a, __Exactly<__T> __b) {                                 \
    return {__a.__high(), __b.__high()};                                                                            \
  }
