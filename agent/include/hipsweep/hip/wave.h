// The _sync wave functions, which ROCm has by default only from release 7. A wave's lanes run in step, so masks select
// results and nothing waits. As templates, these yield to any that a kernel defines itself.
#pragma once

#if HIP_VERSION_MAJOR < 7
template <class = void>
__device__ inline void __syncwarp(unsigned long long = ~0ull) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

#if !defined(HIP_ENABLE_WARP_SYNC_BUILTINS)
template <class = void>
__device__ inline unsigned long long __activemask() {
  return __ballot(1);
}

template <class = void>
__device__ inline unsigned long long __ballot_sync(unsigned long long mask, int predicate) {
  return __ballot(predicate) & mask;
}

template <class = void>
__device__ inline int __any_sync(unsigned long long mask, int predicate) {
  return (__ballot(predicate) & mask) != 0;
}

template <class = void>
__device__ inline int __all_sync(unsigned long long mask, int predicate) {
  return (__ballot(!predicate) & mask) == 0;
}

#define HIPSWEEP_SHUFFLE(NAME)                                                                   \
  template <class T>                                                                             \
  __device__ inline T NAME##_sync(unsigned long long, T value, int lane, int width = warpSize) { \
    return NAME(value, lane, width);                                                             \
  }
HIPSWEEP_SHUFFLE(__shfl)
HIPSWEEP_SHUFFLE(__shfl_up)
HIPSWEEP_SHUFFLE(__shfl_down)
HIPSWEEP_SHUFFLE(__shfl_xor)
#undef HIPSWEEP_SHUFFLE
#endif
#endif
