// The matrix cores of RDNA 3 and 4 (gfx11 and gfx12), with 32-lane waves.
#pragma once

#include "amd.h"

namespace mma {

#if HIPSWEEP_WMMA == 11
// Both halves of the wave hold the whole of both operands.
struct WmmaLayout {
  static constexpr unsigned size = 16, in_lane = 16, k_groups = 1, run = 1;
  __device__ static unsigned result_row(unsigned lane, unsigned i) { return 2 * i + lane / size; }
};
#define HIPSWEEP_WMMA_F16 __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#define HIPSWEEP_WMMA_BF16 __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32
#else
struct WmmaLayout {
  static constexpr unsigned size = 16, in_lane = 8, k_groups = 2, run = 8;
  __device__ static unsigned result_row(unsigned lane, unsigned i) { return lane / size * run + i; }
};
#define HIPSWEEP_WMMA_F16 __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#define HIPSWEEP_WMMA_BF16 __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12
#endif

template <class T>
struct Wmma;

template <>
struct Wmma<__half> : WmmaLayout {
  using Bits = HalfBits;
  template <class Operand, class Sums>
  __device__ __forceinline__ static Sums issue(Operand a, Operand b, Sums sums) {
    return HIPSWEEP_WMMA_F16(a, b, sums);
  }
};

template <>
struct Wmma<__hip_bfloat16> : WmmaLayout {
  using Bits = short;
  template <class Operand, class Sums>
  __device__ __forceinline__ static Sums issue(Operand a, Operand b, Sums sums) {
    return HIPSWEEP_WMMA_BF16(a, b, sums);
  }
};

template <class T, unsigned WaveRows, unsigned WaveColumns, unsigned WaveDepth>
struct Atom<T, WaveRows, WaveColumns, WaveDepth, decltype(void(Wmma<T>::size))> : AmdAtom<Wmma<T>, WaveDepth> {};

}  // namespace mma
