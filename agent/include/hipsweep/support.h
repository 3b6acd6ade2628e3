// The few generic tools that our headers need. The standard ones are missing on GPUs and slow to parse on the host.
#pragma once

#if defined(HIPSWEEP_CPU)
#define HIPSWEEP_INLINE inline
#elif defined(HIPSWEEP_CUDA) && !defined(HIPSWEEP_HAS_HOST_CODE)
#define HIPSWEEP_INLINE __device__ __forceinline__
#else
#define HIPSWEEP_INLINE __host__ __device__ __forceinline__
#endif

namespace hipsweep_detail {

template <bool Condition, class T>
struct EnableIf {};
template <class T>
struct EnableIf<true, T> {
  using Type = T;
};
template <bool Condition, class T = int>
using Require = typename EnableIf<Condition, T>::Type;

// Keeps an argument out of template deduction, so that it converts as it would for a plain function.
template <class T>
using Converted = typename EnableIf<true, T>::Type;

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;

template <class T, class... Choices>
constexpr bool is_one_of = (is_same<T, Choices> || ...);
template <class T>
constexpr bool is_floating = is_one_of<T, float, double>;
template <class T>
constexpr bool is_integer = is_one_of<T, bool, char, signed char, unsigned char, short, unsigned short, int, unsigned,
                                      long, unsigned long, long long, unsigned long long>;
template <class T>
constexpr bool is_number = is_floating<T> || is_integer<T> || __is_enum(T);

template <class To, class From>
HIPSWEEP_INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From), "the sizes must match");
#if defined(HIPSWEEP_CUDA)
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
#else
  return __builtin_bit_cast(To, from);
#endif
}

}  // namespace hipsweep_detail
