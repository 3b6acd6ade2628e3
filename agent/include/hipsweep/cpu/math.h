// The math that a GPU has beyond C's. Overloads are templates, so that they yield to <cmath> and to newer C libraries.
#pragma once

#define HIPSWEEP_IF(...) template <class T, hipsweep_detail::Require<hipsweep_detail::is_one_of<T, __VA_ARGS__>> = 0>

#undef isnan
#undef isinf
#undef isfinite
#undef signbit
HIPSWEEP_IF(float, double) bool isnan(T a) { return __builtin_isnan(a); }
HIPSWEEP_IF(float, double) bool isinf(T a) { return __builtin_isinf(a); }
HIPSWEEP_IF(float, double) bool isfinite(T a) { return __builtin_isfinite(a); }
HIPSWEEP_IF(float, double) bool signbit(T a) { return __builtin_signbit(a); }

// C's abs would truncate these types to int.
HIPSWEEP_IF(float, double, long, long long) T abs(T a) { return a > 0 ? a : 0 - a; }

#define HIPSWEEP_EXTRA(NAME, RESULT) \
  template <class = void>            \
  double NAME(double a) {            \
    return RESULT;                   \
  }                                  \
  template <class = void>            \
  float NAME##f(float a) {           \
    return RESULT;                   \
  }
HIPSWEEP_EXTRA(rsqrt, 1 / sqrt(double{a}))
HIPSWEEP_EXTRA(rcbrt, 1 / cbrt(double{a}))
HIPSWEEP_EXTRA(sinpi, sin(M_PI* remainder(a, 2.0)))
HIPSWEEP_EXTRA(cospi, cos(M_PI* remainder(a, 2.0)))
HIPSWEEP_EXTRA(normcdf, erfc(-M_SQRT1_2* a) / 2)
#undef HIPSWEEP_EXTRA

template <class = void>
void sincospi(double a, double* sine, double* cosine) {
  sincos(M_PI * remainder(a, 2.0), sine, cosine);
}
template <class = void>
void sincospif(float a, float* sine, float* cosine) {
  *sine = sinpif(a);
  *cosine = cospif(a);
}

// With a float argument, the plain names stay in float.
#define HIPSWEEP_UNARY(NAME) \
  HIPSWEEP_IF(float) auto NAME(T a) { return NAME##f(a); }
#define HIPSWEEP_BINARY(NAME) \
  HIPSWEEP_IF(float) T NAME(T a, T b) { return NAME##f(a, b); }
// clang-format off
HIPSWEEP_UNARY(acos) HIPSWEEP_UNARY(acosh) HIPSWEEP_UNARY(asin) HIPSWEEP_UNARY(asinh) HIPSWEEP_UNARY(atan)
HIPSWEEP_UNARY(atanh) HIPSWEEP_UNARY(cbrt) HIPSWEEP_UNARY(ceil) HIPSWEEP_UNARY(cos) HIPSWEEP_UNARY(cosh)
HIPSWEEP_UNARY(erf) HIPSWEEP_UNARY(erfc) HIPSWEEP_UNARY(exp) HIPSWEEP_UNARY(exp2) HIPSWEEP_UNARY(expm1)
HIPSWEEP_UNARY(fabs) HIPSWEEP_UNARY(floor) HIPSWEEP_UNARY(lgamma) HIPSWEEP_UNARY(log) HIPSWEEP_UNARY(log10)
HIPSWEEP_UNARY(log1p) HIPSWEEP_UNARY(log2) HIPSWEEP_UNARY(logb) HIPSWEEP_UNARY(nearbyint) HIPSWEEP_UNARY(rint)
HIPSWEEP_UNARY(round) HIPSWEEP_UNARY(sin) HIPSWEEP_UNARY(sinh) HIPSWEEP_UNARY(sqrt) HIPSWEEP_UNARY(tan)
HIPSWEEP_UNARY(tanh) HIPSWEEP_UNARY(tgamma) HIPSWEEP_UNARY(trunc)
HIPSWEEP_BINARY(atan2) HIPSWEEP_BINARY(copysign) HIPSWEEP_BINARY(fdim) HIPSWEEP_BINARY(fmax) HIPSWEEP_BINARY(fmin)
HIPSWEEP_BINARY(fmod) HIPSWEEP_BINARY(hypot) HIPSWEEP_BINARY(nextafter) HIPSWEEP_BINARY(pow) HIPSWEEP_BINARY(remainder)
#undef HIPSWEEP_UNARY
#undef HIPSWEEP_BINARY

HIPSWEEP_IF(float) T fma(T a, T b, T c) { return fmaf(a, b, c); }
// clang-format on
HIPSWEEP_IF(float) T ldexp(T a, int exponent) { return ldexpf(a, exponent); }
HIPSWEEP_IF(float) T frexp(T a, int* exponent) { return frexpf(a, exponent); }
HIPSWEEP_IF(float) T modf(T a, T* whole) { return modff(a, whole); }
HIPSWEEP_IF(float) void sincos(T a, T* sine, T* cosine) { sincosf(a, sine, cosine); }
#undef HIPSWEEP_IF

// glibc declares these names but does not export them.
#define __cosf cosf
#define __exp10f exp10f
#define __expf expf
#define __log10f log10f
#define __log2f log2f
#define __logf logf
#define __powf powf
#define __sincosf sincosf
#define __sinf sinf
#define __tanf tanf

inline float fdividef(float a, float b) { return a / b; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __saturatef(float a) { return a > 0 ? (a < 1 ? a : 1) : 0; }

inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline float __frcp_rn(float a) { return 1 / a; }
inline float __fsqrt_rn(float a) { return sqrtf(a); }
inline float __frsqrt_rn(float a) { return rsqrtf(a); }

inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dsub_rn(double a, double b) { return a - b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline double __ddiv_rn(double a, double b) { return a / b; }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
inline double __drcp_rn(double a) { return 1 / a; }
inline double __dsqrt_rn(double a) { return sqrt(a); }
