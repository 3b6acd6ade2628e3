// 16-bit floats on NVIDIA's own instructions.
#pragma once

#define HIPSWEEP_PTX_FMA(TYPE)                                                      \
  static HIPSWEEP_INLINE uint16_t fma(uint16_t a, uint16_t b, uint16_t c) {         \
    uint16_t bits;                                                                  \
    asm("fma.rn." TYPE " %0, %1, %2, %3;" : "=h"(bits) : "h"(a), "h"(b), "h"(c));   \
    return bits;                                                                    \
  }                                                                                 \
  static HIPSWEEP_INLINE uint32_t fma2(uint32_t a, uint32_t b, uint32_t c) {        \
    uint32_t bits;                                                                  \
    asm("fma.rn." TYPE "x2 %0, %1, %2, %3;" : "=r"(bits) : "r"(a), "r"(b), "r"(c)); \
    return bits;                                                                    \
  }

#define HIPSWEEP_PTX_NARROW(TYPE)                                 \
  static HIPSWEEP_INLINE uint16_t narrow(float value) {           \
    uint16_t bits;                                                \
    asm("cvt.rn." TYPE ".f32 %0, %1;" : "=h"(bits) : "f"(value)); \
    return bits;                                                  \
  }

#define HIPSWEEP_PTX_NARROW2(TYPE)                                               \
  static HIPSWEEP_INLINE uint32_t narrow2(float low, float high) {               \
    uint32_t bits;                                                               \
    asm("cvt.rn." TYPE "x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low)); \
    return bits;                                                                 \
  }

struct hipsweep_half_format : hipsweep_detail::OneAtATime<hipsweep_half_format> {
  static constexpr uint16_t one = 0x3c00;

  static HIPSWEEP_INLINE float widen(uint16_t bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
  HIPSWEEP_PTX_FMA("f16")
  HIPSWEEP_PTX_NARROW("f16")
#if __CUDA_ARCH__ >= 800
  HIPSWEEP_PTX_NARROW2("f16")
#endif
};

struct hipsweep_bfloat16_format : hipsweep_detail::PortableBfloat16 {
#if __CUDA_ARCH__ >= 800
  HIPSWEEP_PTX_FMA("bf16")
  HIPSWEEP_PTX_NARROW("bf16")
  HIPSWEEP_PTX_NARROW2("bf16")
#endif
};

#undef HIPSWEEP_PTX_FMA
#undef HIPSWEEP_PTX_NARROW
#undef HIPSWEEP_PTX_NARROW2
