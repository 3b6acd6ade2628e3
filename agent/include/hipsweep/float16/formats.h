// The two 16-bit float formats, as operations on bits. All rounding is to nearest even.
#pragma once

namespace hipsweep_detail {

// Rounds to odd, so that a second rounding to 16 bits gives what a single one would have.
HIPSWEEP_INLINE float narrow_without_ties(double value) {
  const float nearest = static_cast<float>(value);
  if (nearest == value || value != value) return nearest;
  const bool went_outwards = value < 0 ? nearest < value : nearest > value;
  return bit_cast<float>((bit_cast<uint32_t>(nearest) - went_outwards) | 1);
}

// Handles a packed pair one value at a time, for hardware with no packed instructions.
template <class Format>
struct OneAtATime {
  static HIPSWEEP_INLINE uint32_t narrow2(float low, float high) {
    return Format::narrow(low) | uint32_t{Format::narrow(high)} << 16;
  }
  static HIPSWEEP_INLINE uint32_t fma2(uint32_t a, uint32_t b, uint32_t c) {
    return Format::fma(a, b, c) | uint32_t{Format::fma(a >> 16, b >> 16, c >> 16)} << 16;
  }
};

#if defined(HIPSWEEP_CPU)
struct PortableHalf : OneAtATime<PortableHalf> {
  static constexpr uint16_t one = 0x3c00;
  static constexpr uint32_t bias_difference = (127 - 15) << 23;

  static float widen(uint16_t bits) {
    const uint32_t sign = (bits & 0x8000u) << 16, magnitude = bits & 0x7fffu;
    if (magnitude >= 0x7c00) return bit_cast<float>(sign | 0x7f800000 | magnitude << 13);
    if (magnitude < 0x0400) return bit_cast<float>(sign | bit_cast<uint32_t>(magnitude * 0x1p-24f));
    return bit_cast<float>(sign | ((magnitude << 13) + bias_difference));
  }

  static uint16_t narrow(float value) {
    const uint32_t bits = bit_cast<uint32_t>(value), sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff;
    if (magnitude > 0x7f800000) return sign | 0x7e00;
    if (magnitude >= bit_cast<uint32_t>(65520.0f)) return sign | 0x7c00;
    // Floats just above 0.5 are spaced as subnormal halves are, so this addition does the rounding.
    if (magnitude < bit_cast<uint32_t>(0x1p-14f))
      return sign | (bit_cast<uint32_t>(bit_cast<float>(magnitude) + 0.5f) & 0x7ff);
    return sign | (magnitude - bias_difference + 0xfff + (magnitude >> 13 & 1)) >> 13;
  }

  static uint16_t fma(uint16_t a, uint16_t b, uint16_t c) {
    return narrow(narrow_without_ties(double{widen(a)} * widen(b) + widen(c)));
  }
};
#endif

struct PortableBfloat16 : OneAtATime<PortableBfloat16> {
  static constexpr uint16_t one = 0x3f80;

  static HIPSWEEP_INLINE float widen(uint16_t bits) { return bit_cast<float>(uint32_t{bits} << 16); }

  static HIPSWEEP_INLINE uint16_t narrow(float value) {
#if defined(__AMDGCN__) && __clang_major__ >= 18
    // The compiler's own rounding has no branch, and on gfx950 it is one instruction.
    return bit_cast<uint16_t>(static_cast<__bf16>(value));
#else
    const uint32_t bits = bit_cast<uint32_t>(value);
    return (value != value ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
  }

  static HIPSWEEP_INLINE uint16_t fma(uint16_t a, uint16_t b, uint16_t c) {
    return narrow(widen(a) * widen(b) + widen(c));
  }
};

}  // namespace hipsweep_detail

#if defined(HIPSWEEP_CUDA)
#include <hipsweep/cuda/float16_formats.h>
#else
using hipsweep_bfloat16_format = hipsweep_detail::PortableBfloat16;
#endif
#if defined(HIPSWEEP_CPU)
using hipsweep_half_format = hipsweep_detail::PortableHalf;
#endif
