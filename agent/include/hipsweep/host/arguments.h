// Hands a manifest's arguments to a launcher, so that the compiler checks them.
//
// A launcher first gets each as its plain C type. Libraries have their own types for halves, blocks and enums, so if
// that call does not compile, it gets stand-ins that convert to any type which could hold the same bytes.
#pragma once

#include <cstdint>
#include <cstring>
#include <tuple>
#include <type_traits>

#if defined(HIPSWEEP_CUDA)
struct __half;
struct __nv_bfloat16;
#elif defined(HIPSWEEP_HIP)
struct __half;
struct __hip_bfloat16;
#endif

namespace hipsweep_host {

using Half = ::__half;
#if defined(HIPSWEEP_CUDA)
using Bfloat16 = ::__nv_bfloat16;
#elif defined(HIPSWEEP_HIP)
using Bfloat16 = ::__hip_bfloat16;
#else
using Bfloat16 = ::hipsweep_float16<::hipsweep_bfloat16_format>;
#endif

template <bool Condition>
using Require = std::enable_if_t<Condition, int>;

template <class T>
T read(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class Element, size_t Size>
struct AnyPointer {
  Element* address;

  template <class T>
  static constexpr bool holds() {
    if constexpr (std::is_void_v<T> || Size == 1) {
      return true;
    } else if constexpr (!std::is_arithmetic_v<T>) {
      return sizeof(T) % Size == 0;
    } else if constexpr (std::is_floating_point_v<Element>) {
      return std::is_same_v<T, Element>;
    } else {
      return sizeof(T) == Size && (std::is_integral_v<T> || Size == 2);
    }
  }

  template <class T, Require<holds<std::remove_cv_t<T>>()> = 0>
  operator T*() const {
    return reinterpret_cast<T*>(address);
  }
};

template <class Number>
struct AnyNumber {
  Number value;

  template <class T, Require<std::is_arithmetic_v<T> || (std::is_enum_v<T> && std::is_integral_v<Number>)> = 0>
  operator T() const {
    return static_cast<T>(value);
  }
};

// A struct, an array or a narrow float. It passes by value, by reference or by pointer, as any type of its size.
template <size_t Size>
struct AnyBytes {
  alignas(16) unsigned char bytes[Size];

  template <class T, Require<sizeof(T) == Size && !std::is_pointer_v<T> && (!std::is_arithmetic_v<T> || Size <= 2)> = 0>
  operator T&() {
    return *reinterpret_cast<T*>(bytes);
  }

  template <class T, Require<sizeof(T) == Size || (std::is_arithmetic_v<T> && Size % sizeof(T) == 0)> = 0>
  operator T*() {
    return reinterpret_cast<T*>(bytes);
  }
};

// Each kind of argument names its type at three levels of leniency. A template can deduce only from a plain type, so
// numbers stay plain for longer than pointers.
template <class Element, size_t Size>
struct Pointer {
  template <int Leniency>
  using As = std::conditional_t<(Leniency > 0), AnyPointer<Element, Size>, Element*>;
};

template <class Number>
struct Scalar {
  template <int Leniency>
  using As = std::conditional_t<(Leniency > 1), AnyNumber<Number>, Number>;
};

template <class T>
struct Exactly {
  template <int>
  using As = T;
};

template <size_t Size>
using Bytes = Exactly<AnyBytes<Size>>;
using Null = Exactly<decltype(nullptr)>;
using Stream = Exactly<RuntimeStream>;

template <class T>
T next_argument(void* const*& next, RuntimeStream stream) {
  const void* const bytes = *next++;
  if constexpr (std::is_same_v<T, RuntimeStream>) {
    return stream;
  } else {
    return read<T>(bytes);
  }
}

// `probe` fails quietly where a call would not compile. `plain` fails loudly, with the plain types in its message.
template <int Leniency, class... Kinds, class Probe, class Plain>
auto invoke(Probe probe, Plain plain, [[maybe_unused]] void* const* next, [[maybe_unused]] RuntimeStream stream) {
  if constexpr (Leniency > 2) {
    std::tuple<typename Kinds::template As<0>...> values;
    return std::apply(plain, values);
  } else if constexpr (std::is_invocable_v<Probe, typename Kinds::template As<Leniency>&...>) {
    // Only braces evaluate their arguments in order.
    std::tuple<typename Kinds::template As<Leniency>...> values{
        next_argument<typename Kinds::template As<Leniency>>(next, stream)...};
    return std::apply(probe, values);
  } else {
    return hipsweep_host::invoke<Leniency + 1, Kinds...>(probe, plain, next, stream);
  }
}

}  // namespace hipsweep_host
