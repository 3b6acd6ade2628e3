// The atomics that HIP has and CUDA lacks. As templates, they yield to CUDA's overloads and to a kernel's own.
#pragma once

namespace hipsweep_detail {

template <class T>
__device__ inline T compare_and_swap(T* address, T expected, T desired) {
  if constexpr (sizeof(T) == 4) {
    return bit_cast<T>(
        atomicCAS(reinterpret_cast<uint32_t*>(address), bit_cast<uint32_t>(expected), bit_cast<uint32_t>(desired)));
  } else {
    return bit_cast<T>(
        atomicCAS(reinterpret_cast<uint64_t*>(address), bit_cast<uint64_t>(expected), bit_cast<uint64_t>(desired)));
  }
}

template <class T>
__device__ inline bool same_bits(T a, T b) {
  if constexpr (sizeof(T) == 4) {
    return bit_cast<uint32_t>(a) == bit_cast<uint32_t>(b);
  } else {
    return bit_cast<uint64_t>(a) == bit_cast<uint64_t>(b);
  }
}

template <class T, class Update>
__device__ inline T update_atomically(T* address, Update update) {
  for (T seen = *address;;) {
    const T found = compare_and_swap(address, seen, update(seen));
    if (same_bits(found, seen)) return seen;
    seen = found;
  }
}

template <class T, class... Choices>
using IfOneOf = Require<is_one_of<T, Choices...>, T>;

}  // namespace hipsweep_detail

// Forwards an atomic to its unsigned long long overload, for 64-bit types on which it does the same to the bits.
#define HIPSWEEP_AS_UINT64(NAME, ...)                                                                                \
  template <class T>                                                                                                 \
  __device__ inline hipsweep_detail::IfOneOf<T, __VA_ARGS__> NAME(T* address, hipsweep_detail::Converted<T> value) { \
    return hipsweep_detail::bit_cast<T>(                                                                             \
        NAME(reinterpret_cast<uint64_t*>(address), hipsweep_detail::bit_cast<uint64_t>(value)));                     \
  }
HIPSWEEP_AS_UINT64(atomicAdd, long, unsigned long, long long)
HIPSWEEP_AS_UINT64(atomicExch, long, unsigned long, long long, double)
HIPSWEEP_AS_UINT64(atomicAnd, long, unsigned long)
HIPSWEEP_AS_UINT64(atomicOr, long, unsigned long)
HIPSWEEP_AS_UINT64(atomicXor, long, unsigned long)
#undef HIPSWEEP_AS_UINT64

template <class T>
__device__ inline hipsweep_detail::IfOneOf<T, float, double, long, unsigned long, long long, unsigned long long>
atomicSub(T* address, hipsweep_detail::Converted<T> value) {
  return atomicAdd(address, -value);
}

template <class T>
__device__ inline hipsweep_detail::IfOneOf<T, float, double, long, unsigned long> atomicMin(
    T* address, hipsweep_detail::Converted<T> value) {
  return hipsweep_detail::update_atomically(address, [=](T old) { return value < old ? value : old; });
}

template <class T>
__device__ inline hipsweep_detail::IfOneOf<T, float, double, long, unsigned long> atomicMax(
    T* address, hipsweep_detail::Converted<T> value) {
  return hipsweep_detail::update_atomically(address, [=](T old) { return value > old ? value : old; });
}

template <class T>
__device__ inline hipsweep_detail::IfOneOf<T, float, double, long, unsigned long, long long> atomicCAS(
    T* address, hipsweep_detail::Converted<T> expected, hipsweep_detail::Converted<T> desired) {
  return hipsweep_detail::compare_and_swap(address, expected, desired);
}

template <class T>
__device__ inline T unsafeAtomicAdd(T* address, hipsweep_detail::Converted<T> value) {
  return atomicAdd(address, value);
}

template <class T>
__device__ inline T safeAtomicAdd(T* address, hipsweep_detail::Converted<T> value) {
  return atomicAdd(address, value);
}
