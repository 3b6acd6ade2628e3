// Integer, bit and cast intrinsics.
#pragma once

inline int __popc(unsigned a) { return __builtin_popcount(a); }
inline int __popcll(unsigned long long a) { return __builtin_popcountll(a); }
inline int __clz(int a) { return a ? __builtin_clz(a) : 32; }
inline int __clzll(long long a) { return a ? __builtin_clzll(a) : 64; }
inline int __ffs(int a) { return __builtin_ffs(a); }
inline int __ffsll(long long a) { return __builtin_ffsll(a); }

inline unsigned __brev(unsigned a) {
  a = (a & 0x55555555) << 1 | (a >> 1 & 0x55555555);
  a = (a & 0x33333333) << 2 | (a >> 2 & 0x33333333);
  return __builtin_bswap32((a & 0x0f0f0f0f) << 4 | (a >> 4 & 0x0f0f0f0f));
}
inline unsigned long long __brevll(unsigned long long a) { return uint64_t{__brev(a)} << 32 | __brev(a >> 32); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) << (shift & 31) >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) >> (shift & 31);
}

inline int __mulhi(int a, int b) { return int64_t{a} * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128_t{a} * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t{a} * b >> 64; }
inline int __mul24(int a, int b) { return int64_t{int(unsigned(a) << 8) >> 8} * (int(unsigned(b) << 8) >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __hadd(int a, int b) { return (int64_t{a} + b) >> 1; }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + max(a, b) - min(a, b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + max(a, b) - min(a, b); }

inline float __int_as_float(int a) { return __builtin_bit_cast(float, a); }
inline float __uint_as_float(unsigned a) { return __builtin_bit_cast(float, a); }
inline int __float_as_int(float a) { return __builtin_bit_cast(int, a); }
inline unsigned __float_as_uint(float a) { return __builtin_bit_cast(unsigned, a); }
inline double __longlong_as_double(long long a) { return __builtin_bit_cast(double, a); }
inline long long __double_as_longlong(double a) { return __builtin_bit_cast(long long, a); }
inline int __double2hiint(double a) { return __double_as_longlong(a) >> 32; }
inline int __double2loint(double a) { return __double_as_longlong(a); }
inline double __hiloint2double(int high, int low) { return __longlong_as_double(uint64_t(high) << 32 | unsigned(low)); }

inline float __int2float_rn(int a) { return a; }
inline float __uint2float_rn(unsigned a) { return a; }
inline float __ll2float_rn(long long a) { return a; }
inline float __ull2float_rn(unsigned long long a) { return a; }
inline float __double2float_rn(double a) { return a; }
inline double __int2double_rn(int a) { return a; }
inline double __uint2double_rn(unsigned a) { return a; }
inline double __ll2double_rn(long long a) { return a; }
inline double __ull2double_rn(unsigned long long a) { return a; }

namespace hipsweep_detail {
// GPUs clamp, and turn NaN into 0, where a C++ cast is undefined.
template <class T>
T saturate(double whole, T lowest, T highest) {
  if (whole != whole) return 0;
  return whole <= double(lowest) ? lowest : whole >= double(highest) ? highest : T(whole);
}
}  // namespace hipsweep_detail

#define HIPSWEEP_ROUNDING(NAME, T, LOWEST, HIGHEST, MODE, ROUND)                                                  \
  inline T __double2##NAME##_##MODE(double a) { return hipsweep_detail::saturate<T>(ROUND(a), LOWEST, HIGHEST); } \
  inline T __float2##NAME##_##MODE(float a) { return __double2##NAME##_##MODE(a); }
#define HIPSWEEP_ROUNDINGS(...)                       \
  HIPSWEEP_ROUNDING(__VA_ARGS__, rn, __builtin_rint)  \
  HIPSWEEP_ROUNDING(__VA_ARGS__, rz, __builtin_trunc) \
  HIPSWEEP_ROUNDING(__VA_ARGS__, rd, __builtin_floor) \
  HIPSWEEP_ROUNDING(__VA_ARGS__, ru, __builtin_ceil)
HIPSWEEP_ROUNDINGS(int, int, INT_MIN, INT_MAX)
HIPSWEEP_ROUNDINGS(uint, unsigned, 0, UINT_MAX)
HIPSWEEP_ROUNDINGS(ll, long long, LLONG_MIN, LLONG_MAX)
HIPSWEEP_ROUNDINGS(ull, unsigned long long, 0, ULLONG_MAX)
#undef HIPSWEEP_ROUNDINGS
#undef HIPSWEEP_ROUNDING
