// Cached loads, atomic sums and shuffles of 16-bit floats on GPUs. The cpu runtime's templates take any type already.
#pragma once

namespace hipsweep_detail {

template <class T>
constexpr bool is_float16 = false;
template <class Format>
constexpr bool is_float16<hipsweep_float16<Format>> = true;
template <class Format>
constexpr bool is_float16<hipsweep_float16x2<Format>> = true;

template <class T>
using IfFloat16 = Require<is_float16<T>, T>;

template <class T>
__device__ inline unsigned to_word(T value) {
  if constexpr (sizeof(T) == 2) {
    return value.__x;
  } else {
    return value.hipsweep_bits();
  }
}

}  // namespace hipsweep_detail

#if !defined(HIPSWEEP_CPU)
template <class T>
__device__ inline hipsweep_detail::IfFloat16<T> __ldg(const T* address) {
  if constexpr (sizeof(T) == 2) {
    return T::hipsweep_from_bits(__ldg(reinterpret_cast<const unsigned short*>(address)));
  } else {
    return T::hipsweep_from_bits(__ldg(reinterpret_cast<const unsigned*>(address)));
  }
}

// Swaps the whole word that holds the value, since not every chip has narrower atomics.
template <class T>
__device__ inline hipsweep_detail::IfFloat16<T> atomicAdd(T* address, hipsweep_detail::Converted<T> value) {
  const unsigned offset = reinterpret_cast<uintptr_t>(address) % 4, shift = 8 * offset;
  const unsigned field = sizeof(T) == 2 ? 0xffffu << shift : ~0u;
  unsigned* const word = reinterpret_cast<unsigned*>(reinterpret_cast<char*>(address) - offset);
  for (unsigned seen = *word;;) {
    const T before = T::hipsweep_from_bits(seen >> shift);
    const unsigned found = atomicCAS(word, seen, (seen & ~field) | hipsweep_detail::to_word(before + value) << shift);
    if (found == seen) return before;
    seen = found;
  }
}

#define HIPSWEEP_SHUFFLE(NAME)                                                                    \
  template <class T>                                                                              \
  __device__ inline hipsweep_detail::IfFloat16<T> NAME(T value, int lane, int width = warpSize) { \
    return T::hipsweep_from_bits(NAME(hipsweep_detail::to_word(value), lane, width));             \
  }
#define HIPSWEEP_SHUFFLE_SYNC(NAME)                                                                              \
  template <class T>                                                                                             \
  __device__ inline hipsweep_detail::IfFloat16<T> NAME(unsigned mask, T value, int lane, int width = warpSize) { \
    return T::hipsweep_from_bits(NAME(mask, hipsweep_detail::to_word(value), lane, width));                      \
  }

// Each runtime builds the other family of shuffles on the one that it has.
#if defined(HIPSWEEP_HIP)
HIPSWEEP_SHUFFLE(__shfl)
HIPSWEEP_SHUFFLE(__shfl_up)
HIPSWEEP_SHUFFLE(__shfl_down)
HIPSWEEP_SHUFFLE(__shfl_xor)

template <class T>
__device__ inline hipsweep_detail::IfFloat16<T> unsafeAtomicAdd(T* address, hipsweep_detail::Converted<T> value) {
#if defined(__gfx942__) || defined(__gfx950__)
  if constexpr (sizeof(T) == 4) {  // Only bf16 comes here: hiprtc has its own halves.
    typedef short Packed __attribute__((ext_vector_type(2)));
    return hipsweep_detail::bit_cast<T>(__builtin_amdgcn_flat_atomic_fadd_v2bf16(
        reinterpret_cast<Packed*>(address), hipsweep_detail::bit_cast<Packed>(value)));
  }
#endif
  return atomicAdd(address, value);
}
#else
HIPSWEEP_SHUFFLE_SYNC(__shfl_sync)
HIPSWEEP_SHUFFLE_SYNC(__shfl_up_sync)
HIPSWEEP_SHUFFLE_SYNC(__shfl_down_sync)
HIPSWEEP_SHUFFLE_SYNC(__shfl_xor_sync)
#endif
#undef HIPSWEEP_SHUFFLE
#undef HIPSWEEP_SHUFFLE_SYNC
#endif
