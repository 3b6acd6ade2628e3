// The older hip_bfloat16 struct, which hiprtc has with no include.
#pragma once

struct hip_bfloat16 {
  enum truncate_t { truncate };

  uint16_t data;

  hip_bfloat16() = default;
  HIPSWEEP_INLINE explicit hip_bfloat16(float a) : data(hipsweep_bfloat16_format::narrow(a)) {}
  HIPSWEEP_INLINE hip_bfloat16(float a, truncate_t) : data(a != a ? 0x7fc0 : __float_as_uint(a) >> 16) {}
  HIPSWEEP_INLINE hip_bfloat16& operator=(float a) { return *this = hip_bfloat16(a); }
  HIPSWEEP_INLINE operator float() const { return __uint_as_float(uint32_t{data} << 16); }

  static HIPSWEEP_INLINE hip_bfloat16 round_to_bfloat16(float a) { return hip_bfloat16(a); }
  static HIPSWEEP_INLINE hip_bfloat16 round_to_bfloat16(float a, truncate_t how) { return {a, how}; }
};

HIPSWEEP_INLINE hip_bfloat16 operator+(hip_bfloat16 a) { return a; }
HIPSWEEP_INLINE hip_bfloat16 operator-(hip_bfloat16 a) { return hip_bfloat16(-float(a)); }

// Comparisons need no operators: they go through float.
#define HIPSWEEP_OPERATOR(OP, ASSIGN)                                        \
  HIPSWEEP_INLINE hip_bfloat16 operator OP(hip_bfloat16 a, hip_bfloat16 b) { \
    return hip_bfloat16(float(a) OP float(b));                               \
  }                                                                          \
  HIPSWEEP_INLINE hip_bfloat16& operator ASSIGN(hip_bfloat16 & a, hip_bfloat16 b) { return a = a OP b; }
HIPSWEEP_OPERATOR(+, +=)
HIPSWEEP_OPERATOR(-, -=)
HIPSWEEP_OPERATOR(*, *=)
HIPSWEEP_OPERATOR(/, /=)
#undef HIPSWEEP_OPERATOR
