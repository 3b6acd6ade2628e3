// The matrix cores of CDNA (gfx9).
#pragma once

#include "amd.h"

namespace mma {

template <class Element, unsigned Size, unsigned InLane>
struct MfmaLayout {
  using Bits = Element;
  static constexpr unsigned size = Size, in_lane = InLane, k_groups = wave_size / size, run = 4;

  __device__ static unsigned result_row(unsigned lane, unsigned i) {
    return (i / run * k_groups + lane / size) * run + i % run;
  }
};

template <class T, unsigned Size>
struct Mfma;

template <unsigned Size>
struct Mfma<__half, Size> : MfmaLayout<HalfBits, Size, 4> {
  template <class Operand, class Sums>
  __device__ __forceinline__ static Sums issue(Operand a, Operand b, Sums sums) {
    if constexpr (Size == 32) {
      return __builtin_amdgcn_mfma_f32_32x32x8f16(a, b, sums, 0, 0, 0);
    } else {
      return __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, sums, 0, 0, 0);
    }
  }
};

template <unsigned Size>
struct Mfma<float, Size> : MfmaLayout<float, Size, 1> {
  template <class Operand, class Sums>
  __device__ __forceinline__ static Sums issue(Operand a, Operand b, Sums sums) {
    if constexpr (Size == 32) {
      return __builtin_amdgcn_mfma_f32_32x32x2f32(a[0], b[0], sums, 0, 0, 0);
    } else {
      return __builtin_amdgcn_mfma_f32_16x16x4f32(a[0], b[0], sums, 0, 0, 0);
    }
  }
};

#if !defined(__gfx908__)  // It has only older bf16 instructions, with another layout.
template <unsigned Size>
struct Mfma<__hip_bfloat16, Size> : MfmaLayout<short, Size, 4> {
  template <class Operand, class Sums>
  __device__ __forceinline__ static Sums issue(Operand a, Operand b, Sums sums) {
    if constexpr (Size == 32) {
      return __builtin_amdgcn_mfma_f32_32x32x8bf16_1k(a, b, sums, 0, 0, 0);
    } else {
      return __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, sums, 0, 0, 0);
    }
  }
};
#endif

#if DEEP_MFMA
#if !defined(HIPSWEEP_CPU)
using BrainBits = __bf16;
#endif

// gfx950's instructions take twice as much of K in the same time.
template <class T, unsigned Size>
struct DeepMfma;

template <unsigned Size>
struct DeepMfma<__half, Size> : MfmaLayout<HalfBits, Size, 8> {
  template <class Operand, class Sums>
  __device__ __forceinline__ static Sums issue(Operand a, Operand b, Sums sums) {
    if constexpr (Size == 32) {
      return __builtin_amdgcn_mfma_f32_32x32x16_f16(a, b, sums, 0, 0, 0);
    } else {
      return __builtin_amdgcn_mfma_f32_16x16x32_f16(a, b, sums, 0, 0, 0);
    }
  }
};

template <unsigned Size>
struct DeepMfma<__hip_bfloat16, Size> : MfmaLayout<BrainBits, Size, 8> {
  template <class Operand, class Sums>
  __device__ __forceinline__ static Sums issue(Operand a, Operand b, Sums sums) {
    if constexpr (Size == 32) {
      return __builtin_amdgcn_mfma_f32_32x32x16_bf16(a, b, sums, 0, 0, 0);
    } else {
      return __builtin_amdgcn_mfma_f32_16x16x32_bf16(a, b, sums, 0, 0, 0);
    }
  }
};

template <class T, unsigned Size>
using ChosenMfma = DeepMfma<T, Size>;
#else
template <class T, unsigned Size>
using ChosenMfma = Mfma<T, Size>;
#endif

template <class T, unsigned WaveRows, unsigned WaveColumns, unsigned WaveDepth>
struct Atom<T, WaveRows, WaveColumns, WaveDepth, decltype(void(Mfma<T, 16>::size))>
    : AmdAtom<ChosenMfma<T, WaveRows % 32 == 0 && WaveColumns % 32 == 0 ? 32 : 16>, WaveDepth> {};

}  // namespace mma
