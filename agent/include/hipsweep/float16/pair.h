// What __half2 and __hip_bfloat162 have in common.
#pragma once

template <class Format>
struct alignas(4) hipsweep_raw16x2 {
  unsigned short x, y;
};

template <class Format>
struct alignas(4) hipsweep_float16x2 {
  using Self = hipsweep_float16x2;
  using Scalar = hipsweep_float16<Format>;

  Scalar x, y;

  hipsweep_float16x2() = default;
  HIPSWEEP_INLINE constexpr hipsweep_float16x2(Scalar low, Scalar high) : x(low), y(high) {}
  HIPSWEEP_INLINE hipsweep_float16x2(hipsweep_raw16x2<Format> raw)
      : x(Scalar::hipsweep_from_bits(raw.x)), y(Scalar::hipsweep_from_bits(raw.y)) {}
  HIPSWEEP_INLINE operator hipsweep_raw16x2<Format>() const { return {x.__x, y.__x}; }

  HIPSWEEP_INLINE uint32_t hipsweep_bits() const { return hipsweep_detail::bit_cast<uint32_t>(*this); }
  static HIPSWEEP_INLINE Self hipsweep_from_bits(uint32_t bits) { return hipsweep_detail::bit_cast<Self>(bits); }
  static HIPSWEEP_INLINE Self hipsweep_from_floats(float low, float high) {
    return hipsweep_from_bits(Format::narrow2(low, high));
  }
  static HIPSWEEP_INLINE Self hipsweep_from_floats(float2 both) { return hipsweep_from_floats(both.x, both.y); }
  HIPSWEEP_INLINE Scalar __low() const { return x; }
  HIPSWEEP_INLINE Scalar __high() const { return y; }

  friend HIPSWEEP_INLINE float __low2float(Self a) { return a.x; }
  friend HIPSWEEP_INLINE float __high2float(Self a) { return a.y; }
  friend HIPSWEEP_INLINE Self __lowhigh2highlow(Self a) { return {a.y, a.x}; }

  friend HIPSWEEP_INLINE Self __hfma2(Self a, Self b, Self c) {
    return hipsweep_from_bits(Format::fma2(a.hipsweep_bits(), b.hipsweep_bits(), c.hipsweep_bits()));
  }
  friend HIPSWEEP_INLINE Self __hadd2(Self a, Self b) {
    return __hfma2(a, hipsweep_from_bits(Format::one * 0x10001u), b);
  }
  friend HIPSWEEP_INLINE Self __hsub2(Self a, Self b) {
    return __hfma2(b, -hipsweep_from_bits(Format::one * 0x10001u), a);
  }
  friend HIPSWEEP_INLINE Self __hmul2(Self a, Self b) { return __hfma2(a, b, hipsweep_from_bits(0x80008000)); }
  friend HIPSWEEP_INLINE Self __h2div(Self a, Self b) { return {a.x / b.x, a.y / b.y}; }
  friend HIPSWEEP_INLINE Self __hneg2(Self a) { return hipsweep_from_bits(a.hipsweep_bits() ^ 0x80008000); }
  friend HIPSWEEP_INLINE Self __habs2(Self a) { return hipsweep_from_bits(a.hipsweep_bits() & 0x7fff7fff); }
  friend HIPSWEEP_INLINE Self __hmin2(Self a, Self b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }
  friend HIPSWEEP_INLINE Self __hmax2(Self a, Self b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }

  friend HIPSWEEP_INLINE Self operator+(Self a) { return a; }
  friend HIPSWEEP_INLINE Self operator-(Self a) { return __hneg2(a); }
  friend HIPSWEEP_INLINE bool operator==(Self a, Self b) { return a.x == b.x && a.y == b.y; }
  friend HIPSWEEP_INLINE bool operator!=(Self a, Self b) { return !(a == b); }

#define HIPSWEEP_OPERATOR(OP, ASSIGN, INTRINSIC)                                      \
  friend HIPSWEEP_INLINE Self operator OP(Self a, Self b) { return INTRINSIC(a, b); } \
  friend HIPSWEEP_INLINE Self& operator ASSIGN(Self & a, Self b) { return a = INTRINSIC(a, b); }
  HIPSWEEP_OPERATOR(+, +=, __hadd2)
  HIPSWEEP_OPERATOR(-, -=, __hsub2)
  HIPSWEEP_OPERATOR(*, *=, __hmul2)
  HIPSWEEP_OPERATOR(/, /=, __h2div)
#undef HIPSWEEP_OPERATOR

#define HIPSWEEP_COMPARISON(NAME, OP)                                                                             \
  friend HIPSWEEP_INLINE Self __h##NAME##2(Self a, Self b) { return {__h##NAME(a.x, b.x), __h##NAME(a.y, b.y)}; } \
  friend HIPSWEEP_INLINE bool __hb##NAME##2(Self a, Self b) { return __h##NAME(a.x, b.x) && __h##NAME(a.y, b.y); }
  HIPSWEEP_FLOAT16_COMPARISONS(HIPSWEEP_COMPARISON)
#undef HIPSWEEP_COMPARISON

#define HIPSWEEP_FUNCTION(NAME, RESULT) \
  friend __device__ inline Self h2##NAME(Self a) { return {h##NAME(a.x), h##NAME(a.y)}; }
  HIPSWEEP_FLOAT16_FUNCTIONS(HIPSWEEP_FUNCTION)
#undef HIPSWEEP_FUNCTION
};
