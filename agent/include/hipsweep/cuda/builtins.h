// Clang's builtins and HIP's odds and ends.
#pragma once

#define __builtin_memcpy memcpy
#define __builtin_memset memset
#define __builtin_trap __trap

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
