// What __half and __hip_bfloat16 have in common. The intrinsics are friends, so only those in use are compiled.
#pragma once

template <class Format>
struct hipsweep_raw16 {
  unsigned short x;
};

#define HIPSWEEP_FLOAT16_FUNCTIONS(EACH) \
  EACH(ceil, ceilf(value))               \
  EACH(cos, cosf(value))                 \
  EACH(exp, expf(value))                 \
  EACH(exp10, exp10f(value))             \
  EACH(exp2, exp2f(value))               \
  EACH(floor, floorf(value))             \
  EACH(log, logf(value))                 \
  EACH(log10, log10f(value))             \
  EACH(log2, log2f(value))               \
  EACH(rcp, 1 / value)                   \
  EACH(rint, rintf(value))               \
  EACH(rsqrt, rsqrtf(value))             \
  EACH(sin, sinf(value))                 \
  EACH(sqrt, sqrtf(value))               \
  EACH(trunc, truncf(value))

#define HIPSWEEP_FLOAT16_COMPARISONS(EACH) EACH(eq, ==) EACH(ne, !=) EACH(lt, <) EACH(le, <=) EACH(gt, >) EACH(ge, >=)

template <class Format>
struct hipsweep_float16 {
  using Self = hipsweep_float16;

  unsigned short __x;

  hipsweep_float16() = default;
  HIPSWEEP_INLINE constexpr hipsweep_float16(hipsweep_raw16<Format> raw) : __x(raw.x) {}
  template <class T, hipsweep_detail::Require<hipsweep_detail::is_number<T>> = 0>
  HIPSWEEP_INLINE hipsweep_float16(T value) {
    if constexpr (hipsweep_detail::is_same<T, double>) {
      __x = Format::narrow(hipsweep_detail::narrow_without_ties(value));
    } else {
      __x = Format::narrow(static_cast<float>(value));
    }
  }

  HIPSWEEP_INLINE operator float() const { return Format::widen(__x); }
  HIPSWEEP_INLINE operator hipsweep_raw16<Format>() const { return {__x}; }

  static HIPSWEEP_INLINE Self hipsweep_from_bits(unsigned short bits) { return hipsweep_raw16<Format>{bits}; }

  // Sums and products are exact cases of the fused operation, which is the one that every chip has.
  friend HIPSWEEP_INLINE Self __hfma(Self a, Self b, Self c) {
    return hipsweep_from_bits(Format::fma(a.__x, b.__x, c.__x));
  }
  friend HIPSWEEP_INLINE Self __hadd(Self a, Self b) { return __hfma(a, hipsweep_from_bits(Format::one), b); }
  friend HIPSWEEP_INLINE Self __hsub(Self a, Self b) { return __hfma(b, hipsweep_from_bits(Format::one | 0x8000), a); }
  friend HIPSWEEP_INLINE Self __hmul(Self a, Self b) { return __hfma(a, b, hipsweep_from_bits(0x8000)); }
  friend HIPSWEEP_INLINE Self __hdiv(Self a, Self b) { return float(a) / float(b); }
  friend HIPSWEEP_INLINE Self __hneg(Self a) { return hipsweep_from_bits(a.__x ^ 0x8000); }
  friend HIPSWEEP_INLINE Self __habs(Self a) { return hipsweep_from_bits(a.__x & 0x7fff); }
  friend HIPSWEEP_INLINE Self __hmin(Self a, Self b) { return fminf(float(a), float(b)); }
  friend HIPSWEEP_INLINE Self __hmax(Self a, Self b) { return fmaxf(float(a), float(b)); }
  friend HIPSWEEP_INLINE Self min(Self a, Self b) { return __hmin(a, b); }
  friend HIPSWEEP_INLINE Self max(Self a, Self b) { return __hmax(a, b); }
  friend HIPSWEEP_INLINE bool __hisnan(Self a) { return float(a) != float(a); }
  friend HIPSWEEP_INLINE bool __hisinf(Self a) { return fabsf(float(a)) > 0x1.fffffep127f; }

  friend HIPSWEEP_INLINE Self operator+(Self a) { return a; }
  friend HIPSWEEP_INLINE Self operator-(Self a) { return __hneg(a); }
  friend HIPSWEEP_INLINE Self& operator++(Self& a) { return a += Self(1); }
  friend HIPSWEEP_INLINE Self& operator--(Self& a) { return a -= Self(1); }
  friend HIPSWEEP_INLINE Self operator++(Self& a, int) {
    const Self before = a;
    ++a;
    return before;
  }
  friend HIPSWEEP_INLINE Self operator--(Self& a, int) {
    const Self before = a;
    --a;
    return before;
  }

#define HIPSWEEP_OPERATOR(OP, ASSIGN, INTRINSIC)                                      \
  friend HIPSWEEP_INLINE Self operator OP(Self a, Self b) { return INTRINSIC(a, b); } \
  friend HIPSWEEP_INLINE Self& operator ASSIGN(Self & a, Self b) { return a = INTRINSIC(a, b); }
  HIPSWEEP_OPERATOR(+, +=, __hadd)
  HIPSWEEP_OPERATOR(-, -=, __hsub)
  HIPSWEEP_OPERATOR(*, *=, __hmul)
  HIPSWEEP_OPERATOR(/, /=, __hdiv)
#undef HIPSWEEP_OPERATOR

#define HIPSWEEP_COMPARISON(NAME, OP)                                                      \
  friend HIPSWEEP_INLINE bool operator OP(Self a, Self b) { return float(a) OP float(b); } \
  friend HIPSWEEP_INLINE bool __h##NAME(Self a, Self b) { return a OP b && a == a && b == b; }
  HIPSWEEP_FLOAT16_COMPARISONS(HIPSWEEP_COMPARISON)
#undef HIPSWEEP_COMPARISON

#define HIPSWEEP_FUNCTION(NAME, RESULT)           \
  friend __device__ inline Self h##NAME(Self a) { \
    const float value = a;                        \
    return RESULT;                                \
  }
  HIPSWEEP_FLOAT16_FUNCTIONS(HIPSWEEP_FUNCTION)
#undef HIPSWEEP_FUNCTION
};
