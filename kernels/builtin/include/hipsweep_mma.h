// A wave's matrix product, on whatever the device has. What is specific to a vendor is here and in mma/.
//
// mma::Atom<T, WaveRows, WaveColumns, WaveDepth> is the piece that such a wave tile is built from. It adds the
// product of a left and a right operand, each of `size` lines by `depth` elements of K, to a square of f32 sums:
//
//   Left, Right             a lane's share of an operand
//   read_left, read_right   fetch that from a view of shared memory, which has `at(line, k)` and `is_k_contiguous`
//   Sums                    a lane's `sum_count` sums; sum i is at row(lane, i), column(lane, i), and each `run` of
//                           them are neighbours in a row
//   multiply                issues one of the product's `parts`; the whole wave must call it
//
// The cpu runtime runs the gfx9 code over emulated instructions. With HIPSWEEP_EMULATE_WMMA defined as 11 or 12, it
// runs the code for gfx11 or gfx12 instead. With DEEP_MFMA true, 16-bit types use gfx950's deeper instructions.
#pragma once

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#if defined(HIPSWEEP_CPU) && defined(HIPSWEEP_EMULATE_WMMA)
#define HIPSWEEP_WMMA HIPSWEEP_EMULATE_WMMA
#elif defined(__GFX11__)
#define HIPSWEEP_WMMA 11
#elif defined(__gfx1200__) || defined(__gfx1201__)
#define HIPSWEEP_WMMA 12
#elif defined(HIPSWEEP_CPU) || defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define HIPSWEEP_MFMA
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define HIPSWEEP_MMA_SYNC
#endif

namespace mma {

#if defined(HIPSWEEP_MFMA) || defined(__GFX9__)
constexpr unsigned wave_size = 64;
#else
constexpr unsigned wave_size = 32;
#endif

// Left alone, compilers move a read down to its first use, which undoes a prefetch.
__device__ __forceinline__ void keep_reads_ahead() {
#if defined(__AMDGCN__)
  __builtin_amdgcn_sched_barrier(0);
#else
  asm volatile("" : : : "memory");
#endif
}

#if defined(HIPSWEEP_MFMA) && defined(__AMDGCN__)
#if __has_builtin(__builtin_amdgcn_sched_group_barrier)
#define HIPSWEEP_INTERLEAVES
#endif
#endif

#if defined(HIPSWEEP_INTERLEAVES)
// Spreads the loads since the last `keep_reads_ahead` between its MFMAs. A wave issues in order, so loads in a bunch
// would leave the matrix core idle, and MFMAs in a bunch would start the loads late.
template <unsigned Mfmas, unsigned LdsReads, unsigned GlobalLoads>
__device__ __forceinline__ void interleave() {
  constexpr int mfma = 0x008, global_load = 0x020, lds_read = 0x100;
#pragma unroll
  for (unsigned i = 0; i < Mfmas; ++i) {
    __builtin_amdgcn_sched_group_barrier(mfma, 1, 0);
    __builtin_amdgcn_sched_group_barrier(lds_read, (LdsReads + Mfmas - 1) / Mfmas, 0);
    if constexpr (GlobalLoads > 0)
      __builtin_amdgcn_sched_group_barrier(global_load, (GlobalLoads + Mfmas - 1) / Mfmas, 0);
  }
}
#endif

// A wave that is multiplying goes ahead of those that are reading, where the hardware has priorities.
template <bool IsMultiplying>
__device__ inline void set_priority() {
#if defined(__AMDGCN__)
  __builtin_amdgcn_sched_barrier(0);
  __builtin_amdgcn_s_setprio(IsMultiplying);
  __builtin_amdgcn_sched_barrier(0);
#endif
}

}  // namespace mma

// The general Atom, which the headers below specialise for the types that their matrix cores take.
#include "mma/fma.h"

#if defined(HIPSWEEP_MFMA)
#include "mma/mfma.h"
#elif defined(HIPSWEEP_WMMA)
#include "mma/wmma.h"
#elif defined(HIPSWEEP_MMA_SYNC)
#include "mma/async_copy.h"
#include "mma/mma_sync.h"
#endif
