// The Clang builtins and miscellaneous HIP functions that NVRTC lacks.
#pragma once

#define __builtin_memcpy memcpy
#define __builtin_memset memset
#define __builtin_trap __trap
#define __builtin_clz __clz
#define __builtin_clzll __clzll
#define __builtin_popcount __popc
#define __builtin_popcountll __popcll
#define __builtin_ctz(...) (__ffs(__VA_ARGS__) - 1)
#define __builtin_ctzll(...) (__ffsll(__VA_ARGS__) - 1)

template <class T>
__device__ inline T __builtin_nontemporal_load(const T* address) {
  return *address;
}

template <class T>
__device__ inline void __builtin_nontemporal_store(hipsweep_detail::Converted<T> value, T* address) {
  *address = value;
}

__device__ inline long long wall_clock64() {
  long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}
