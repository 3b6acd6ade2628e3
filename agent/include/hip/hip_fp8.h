// Stands in for HIP's header of this name: the four 8-bit floats, their pairs and quads, and the conversions of bytes.
#pragma once

#include <hip/hip_runtime.h>

#if !defined(_HIP_INCLUDE_HIP_AMD_DETAIL_HIP_FP8_H_)  // Some releases of hiprtc have the real one built in.

enum __hip_fp8_interpretation_t { __HIP_E4M3, __HIP_E5M2, __HIP_E4M3_FNUZ, __HIP_E5M2_FNUZ };
enum __hip_saturation_t { __HIP_NOSAT, __HIP_SATFINITE };
using __hip_fp8_storage_t = unsigned char;
using __hip_fp8x2_storage_t = unsigned short;
using __hip_fp8x4_storage_t = unsigned;

namespace hipsweep_detail {

struct __Fp8Layout {
  int __mantissa_bits, __bias;
  unsigned __largest;
  bool __has_one_zero;

  HIPSWEEP_INLINE constexpr explicit __Fp8Layout(__hip_fp8_interpretation_t __kind)
      : __mantissa_bits(__kind == __HIP_E4M3 || __kind == __HIP_E4M3_FNUZ ? 3 : 2),
        __bias((__mantissa_bits == 3 ? 7 : 15) + (__kind >= __HIP_E4M3_FNUZ)),
        __largest(__kind == __HIP_E4M3   ? 0x7e
                  : __kind == __HIP_E5M2 ? 0x7b
                                         : 0x7f),
        __has_one_zero(__kind >= __HIP_E4M3_FNUZ) {}
};

HIPSWEEP_INLINE float __power_of_two(int __exponent) { return bit_cast<float>(unsigned(__exponent + 127) << 23); }

HIPSWEEP_INLINE float __widen_fp8(unsigned __bits, __hip_fp8_interpretation_t __kind) {
  const __Fp8Layout __layout(__kind);
  const unsigned __magnitude = __bits & 0x7f, __sign = (__bits & 0x80) << 24;
  if (__kind == __HIP_E5M2 && __magnitude == 0x7c) return bit_cast<float>(__sign | 0x7f800000);
  if (__magnitude > __layout.__largest || (__layout.__has_one_zero && __sign && !__magnitude))
    return bit_cast<float>(0x7fc00000);
  const int __exponent = __magnitude >> __layout.__mantissa_bits, __normal = __exponent > 0 ? __exponent : 1;
  const unsigned __significand = __magnitude - ((__normal - 1) << __layout.__mantissa_bits);
  const float __value = __significand * __power_of_two(__normal - __layout.__bias - __layout.__mantissa_bits);
  return __sign ? -__value : __value;
}

}  // namespace hipsweep_detail

// Rounds to the nearest, with ties to even. As in HIP, an infinity is never saturated.
HIPSWEEP_INLINE __hip_fp8_storage_t __hip_cvt_float_to_fp8(float __value, __hip_saturation_t __saturation,
                                                           __hip_fp8_interpretation_t __kind) {
  const hipsweep_detail::__Fp8Layout __layout(__kind);
  const unsigned __bits = hipsweep_detail::bit_cast<unsigned>(__value), __sign = __bits >> 24 & 0x80,
                 __rest = __bits & 0x7fffffff;
  const unsigned __nan = __layout.__has_one_zero ? 0x80 : __sign | 0x7f,
                 __overflow = __kind == __HIP_E5M2 ? __sign | 0x7c : __nan;
  if (__rest >= 0x7f800000) return __rest == 0x7f800000 ? __overflow : __nan;
  const int __own = int(__rest >> 23) - 127, __least = 1 - __layout.__bias,
            __exponent = __own > __least ? __own : __least;
  const float __scaled =
      hipsweep_detail::bit_cast<float>(__rest) * hipsweep_detail::__power_of_two(__layout.__mantissa_bits - __exponent);
  const unsigned __magnitude = ((__exponent - __least) << __layout.__mantissa_bits) + unsigned(rintf(__scaled));
  if (__magnitude > __layout.__largest)
    return __saturation == __HIP_SATFINITE ? __sign | __layout.__largest : __overflow;
  return __magnitude || !__layout.__has_one_zero ? __sign | __magnitude : 0;
}

HIPSWEEP_INLINE __hip_fp8x2_storage_t __hip_cvt_float2_to_fp8x2(float2 __pair, __hip_saturation_t __saturation,
                                                                __hip_fp8_interpretation_t __kind) {
  const float* const __values = reinterpret_cast<const float*>(&__pair);
  return __hip_cvt_float_to_fp8(__values[0], __saturation, __kind) |
         __hip_cvt_float_to_fp8(__values[1], __saturation, __kind) << 8;
}

// `__Floats` is float, float2 or float4, and `__Storage` has a byte for each.
template <__hip_fp8_interpretation_t __Kind, class __Floats, class __Storage>
struct hipsweep_fp8 {
  static constexpr __hip_saturation_t __default_saturation = __HIP_SATFINITE;
  static constexpr __hip_fp8_interpretation_t __default_interpret = __Kind;
  __Storage __x;

  hipsweep_fp8() = default;

  HIPSWEEP_INLINE hipsweep_fp8(__Floats __floats) : __x(0) {
    for (unsigned __i = 0; __i < sizeof __x; ++__i) {
      __x |= __Storage(__hip_cvt_float_to_fp8(reinterpret_cast<const float*>(&__floats)[__i], __HIP_SATFINITE, __Kind))
             << 8 * __i;
    }
  }

  HIPSWEEP_INLINE operator __Floats() const {
    __Floats __floats;
    for (unsigned __i = 0; __i < sizeof __x; ++__i)
      reinterpret_cast<float*>(&__floats)[__i] = hipsweep_detail::__widen_fp8(__x >> 8 * __i & 0xff, __Kind);
    return __floats;
  }
};

#define HIPSWEEP_FP8(NAME, KIND)                                                \
  using __hip_fp8_##NAME = hipsweep_fp8<KIND, float, __hip_fp8_storage_t>;      \
  using __hip_fp8x2_##NAME = hipsweep_fp8<KIND, float2, __hip_fp8x2_storage_t>; \
  using __hip_fp8x4_##NAME = hipsweep_fp8<KIND, float4, __hip_fp8x4_storage_t>;
HIPSWEEP_FP8(e4m3, __HIP_E4M3)
HIPSWEEP_FP8(e5m2, __HIP_E5M2)
HIPSWEEP_FP8(e4m3_fnuz, __HIP_E4M3_FNUZ)
HIPSWEEP_FP8(e5m2_fnuz, __HIP_E5M2_FNUZ)
#undef HIPSWEEP_FP8
#endif
