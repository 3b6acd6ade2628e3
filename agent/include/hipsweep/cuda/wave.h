// HIP's wave functions without _sync. They involve the lanes that are active, as on AMD; a full mask could hang in
// divergent code.
#pragma once

// CUDA's own warpSize is not a constant expression, and kernels size arrays with it. Host code has a field of this
// name.
#if !defined(HIPSWEEP_HAS_HOST_CODE)
constexpr int hipsweep_warp_size = 32;
#define warpSize hipsweep_warp_size
#endif

// Some releases still declare these names, with other types, for chips that are long gone.
#define __ballot hipsweep_ballot
#define __any hipsweep_any
#define __all hipsweep_all
#define __shfl hipsweep_shfl
#define __shfl_up hipsweep_shfl_up
#define __shfl_down hipsweep_shfl_down
#define __shfl_xor hipsweep_shfl_xor

__device__ inline unsigned __lane_id() {
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

__device__ inline unsigned long long __ballot(int predicate) { return __ballot_sync(__activemask(), predicate); }
__device__ inline unsigned long long __ballot64(int predicate) { return __ballot(predicate); }
__device__ inline int __any(int predicate) { return __any_sync(__activemask(), predicate); }
__device__ inline int __all(int predicate) { return __all_sync(__activemask(), predicate); }

#define HIPSWEEP_SHUFFLE(NAME)                                        \
  template <class T>                                                  \
  __device__ inline T NAME(T value, int lane, int width = warpSize) { \
    return NAME##_sync(__activemask(), value, lane, width);           \
  }
HIPSWEEP_SHUFFLE(__shfl)
HIPSWEEP_SHUFFLE(__shfl_up)
HIPSWEEP_SHUFFLE(__shfl_down)
HIPSWEEP_SHUFFLE(__shfl_xor)
#undef HIPSWEEP_SHUFFLE
