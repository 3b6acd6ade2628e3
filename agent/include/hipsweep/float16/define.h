// Defines a 16-bit float type, its pair, and the functions that carry its NAME (half or bfloat16).
#pragma once

#include <hipsweep/float16/formats.h>
#include <hipsweep/float16/scalar.h>
#include <hipsweep/float16/pair.h>
#include <hipsweep/float16/memory.h>

#define HIPSWEEP_DEFINE_FLOAT16(NAME, SCALAR, PAIR)                                                                 \
  struct SCALAR : hipsweep_float16<SCALAR, hipsweep_##NAME##_format> {                                              \
    using hipsweep_float16::hipsweep_float16;                                                                       \
  };                                                                                                                \
  struct PAIR : hipsweep_float16x2<PAIR, SCALAR, hipsweep_##NAME##_format> {                                        \
    using hipsweep_float16x2::hipsweep_float16x2;                                                                   \
  };                                                                                                                \
  using SCALAR##_raw = hipsweep_raw16<SCALAR>;                                                                      \
  using PAIR##_raw = hipsweep_raw16x2<PAIR>;                                                                        \
  template <>                                                                                                       \
  inline constexpr bool hipsweep_detail::hipsweep_is_float16<SCALAR> = true;                                        \
  template <>                                                                                                       \
  inline constexpr bool hipsweep_detail::hipsweep_is_float16<PAIR> = true;                                          \
                                                                                                                    \
  HIPSWEEP_INLINE float __##NAME##2float(SCALAR __a) { return __a; }                                                \
  HIPSWEEP_INLINE SCALAR __float2##NAME(float __a) { return __a; }                                                  \
  HIPSWEEP_INLINE SCALAR __float2##NAME##_rn(float __a) { return __a; }                                             \
  HIPSWEEP_INLINE SCALAR __double2##NAME(double __a) { return __a; }                                                \
  HIPSWEEP_INLINE SCALAR __int2##NAME##_rn(int __a) { return __a; }                                                 \
  HIPSWEEP_INLINE SCALAR __uint2##NAME##_rn(unsigned __a) { return __a; }                                           \
  HIPSWEEP_INLINE SCALAR __short2##NAME##_rn(short __a) { return __a; }                                             \
  HIPSWEEP_INLINE SCALAR __ushort2##NAME##_rn(unsigned short __a) { return __a; }                                   \
  __device__ inline int __##NAME##2int_rn(SCALAR __a) { return __float2int_rn(__a); }                               \
  __device__ inline int __##NAME##2int_rz(SCALAR __a) { return __float2int_rz(__a); }                               \
                                                                                                                    \
  HIPSWEEP_INLINE short __##NAME##_as_short(SCALAR __a) { return __a.__x; }                                         \
  HIPSWEEP_INLINE unsigned short __##NAME##_as_ushort(SCALAR __a) { return __a.__x; }                               \
  HIPSWEEP_INLINE SCALAR __short_as_##NAME(short __a) { return SCALAR::hipsweep_from_bits(__a); }                   \
  HIPSWEEP_INLINE SCALAR __ushort_as_##NAME(unsigned short __a) { return SCALAR::hipsweep_from_bits(__a); }         \
                                                                                                                    \
  HIPSWEEP_INLINE float2 __##NAME##22float2(PAIR __a) { return {__low2float(__a), __high2float(__a)}; }             \
  HIPSWEEP_INLINE PAIR __float22##NAME##2_rn(float2 __a) { return PAIR::hipsweep_from_floats(__a); }                \
  HIPSWEEP_INLINE PAIR __float2##NAME##2_rn(float __a) { return PAIR::hipsweep_from_floats(__a, __a); }             \
  HIPSWEEP_INLINE PAIR __floats2##NAME##2_rn(float __a, float __b) { return PAIR::hipsweep_from_floats(__a, __b); } \
                                                                                                                    \
  HIPSWEEP_INLINE PAIR make_##NAME##2(SCALAR __a, SCALAR __b) { return {__a, __b}; }                                \
  HIPSWEEP_INLINE PAIR __halves2##NAME##2(SCALAR __a, SCALAR __b) { return {__a, __b}; }                            \
  HIPSWEEP_INLINE PAIR __##NAME##2##NAME##2(SCALAR __a) { return {__a, __a}; }                                      \
  HIPSWEEP_INLINE SCALAR __low2##NAME(PAIR __a) { return __a.hipsweep_low(); }                                      \
  HIPSWEEP_INLINE SCALAR __high2##NAME(PAIR __a) { return __a.hipsweep_high(); }                                    \
  HIPSWEEP_INLINE PAIR __low2##NAME##2(PAIR __a) { return {__a.hipsweep_low(), __a.hipsweep_low()}; }               \
  HIPSWEEP_INLINE PAIR __high2##NAME##2(PAIR __a) { return {__a.hipsweep_high(), __a.hipsweep_high()}; }            \
  HIPSWEEP_INLINE PAIR __lows2##NAME##2(PAIR __a, PAIR __b) { return {__a.hipsweep_low(), __b.hipsweep_low()}; }    \
  HIPSWEEP_INLINE PAIR __highs2##NAME##2(PAIR __a, PAIR __b) { return {__a.hipsweep_high(), __b.hipsweep_high()}; }
