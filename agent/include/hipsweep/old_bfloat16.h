// The older hip_bfloat16 struct, which hiprtc has with no include. A template costs less when it is not used.
#pragma once

template <class Format>
struct hipsweep_old_bfloat16 {
  using Self = hipsweep_old_bfloat16;
  enum truncate_t { truncate };

  uint16_t data;

  hipsweep_old_bfloat16() = default;
  HIPSWEEP_INLINE explicit hipsweep_old_bfloat16(float a) : data(Format::narrow(a)) {}
  HIPSWEEP_INLINE hipsweep_old_bfloat16(float a, truncate_t) : data(a != a ? 0x7fc0 : __float_as_uint(a) >> 16) {}
  HIPSWEEP_INLINE Self& operator=(float a) { return *this = Self(a); }
  HIPSWEEP_INLINE operator float() const { return Format::widen(data); }

  static HIPSWEEP_INLINE Self round_to_bfloat16(float a) { return Self(a); }
  static HIPSWEEP_INLINE Self round_to_bfloat16(float a, truncate_t how) { return {a, how}; }

  friend HIPSWEEP_INLINE Self operator+(Self a) { return a; }
  friend HIPSWEEP_INLINE Self operator-(Self a) { return Self(-float(a)); }

// Comparisons need no operators: they go through float.
#define HIPSWEEP_OPERATOR(OP, ASSIGN)                                                            \
  friend HIPSWEEP_INLINE Self operator OP(Self a, Self b) { return Self(float(a) OP float(b)); } \
  friend HIPSWEEP_INLINE Self& operator ASSIGN(Self & a, Self b) { return a = a OP b; }
  HIPSWEEP_OPERATOR(+, +=)
  HIPSWEEP_OPERATOR(-, -=)
  HIPSWEEP_OPERATOR(*, *=)
  HIPSWEEP_OPERATOR(/, /=)
#undef HIPSWEEP_OPERATOR
};

using hip_bfloat16 = hipsweep_old_bfloat16<hipsweep_bfloat16_format>;
