// Atomics, fences and cache hints. A thread is never interrupted between barriers, so plain accesses are atomic.
#pragma once

#define HIPSWEEP_ATOMIC(NAME, RESULT)                       \
  template <class T>                                        \
  T NAME(T* address, hipsweep_detail::Converted<T> value) { \
    const T old = *address;                                 \
    *address = RESULT;                                      \
    return old;                                             \
  }
#define HIPSWEEP_ATOMIC_SCOPES(NAME, RESULT) HIPSWEEP_ATOMIC(NAME, RESULT) HIPSWEEP_ATOMIC(NAME##_system, RESULT)
HIPSWEEP_ATOMIC_SCOPES(atomicAdd, old + value)
HIPSWEEP_ATOMIC_SCOPES(atomicSub, old - value)
HIPSWEEP_ATOMIC_SCOPES(atomicExch, value)
HIPSWEEP_ATOMIC_SCOPES(atomicMin, value < old ? value : old)
HIPSWEEP_ATOMIC_SCOPES(atomicMax, value > old ? value : old)
HIPSWEEP_ATOMIC_SCOPES(atomicAnd, (old & value))
HIPSWEEP_ATOMIC_SCOPES(atomicOr, old | value)
HIPSWEEP_ATOMIC_SCOPES(atomicXor, old ^ value)
HIPSWEEP_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
HIPSWEEP_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
HIPSWEEP_ATOMIC(unsafeAtomicAdd, old + value)
HIPSWEEP_ATOMIC(safeAtomicAdd, old + value)
#undef HIPSWEEP_ATOMIC_SCOPES
#undef HIPSWEEP_ATOMIC

template <class T>
T atomicCAS(T* address, hipsweep_detail::Converted<T> expected, hipsweep_detail::Converted<T> desired) {
  const T old = *address;
  if (__builtin_memcmp(&old, &expected, sizeof old) == 0) *address = desired;  // Comparing bits lets a NaN match.
  return old;
}

template <class T>
T atomicCAS_system(T* address, hipsweep_detail::Converted<T> expected, hipsweep_detail::Converted<T> desired) {
  return atomicCAS(address, expected, desired);
}

inline void __threadfence() { asm volatile("" ::: "memory"); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }

template <class T>
T __ldg(const T* address) {
  return *address;
}

// Clang has these, but on the host they bypass the cache, which makes a strided kernel crawl.
#define __builtin_nontemporal_load(...) (*(__VA_ARGS__))
#define __builtin_nontemporal_store(...) hipsweep_store(__VA_ARGS__)

template <class T>
void hipsweep_store(hipsweep_detail::Converted<T> value, T* address) {
  *address = value;
}
