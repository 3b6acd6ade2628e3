// min and max of any two numbers. As templates, they yield to the compiler's overloads, to std's and to a kernel's own.
#pragma once

template <class A, class B,
          hipsweep_detail::Require<hipsweep_detail::is_number<A> && hipsweep_detail::is_number<B>> = 0>
HIPSWEEP_INLINE constexpr auto min(A a, B b) {
  const decltype(a + b) left = a, right = b;
  return left < right || right != right ? left : right;  // A NaN loses, as in fmin.
}

template <class A, class B,
          hipsweep_detail::Require<hipsweep_detail::is_number<A> && hipsweep_detail::is_number<B>> = 0>
HIPSWEEP_INLINE constexpr auto max(A a, B b) {
  const decltype(a + b) left = a, right = b;
  return left > right || right != right ? left : right;
}
