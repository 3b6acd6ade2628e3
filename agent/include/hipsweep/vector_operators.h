// HIP's element-wise operators on float4 and its kin. As templates, they yield to any that a kernel defines itself.
// The runtime first defines vector_length<V>, which is 0 for any other type.
#pragma once

namespace hipsweep_detail {

template <class V, class Result = V>
using IfVector = Require<(vector_length<V> > 0), Result>;
template <class V, class S, class Result = V>
using IfOperands = Require<(vector_length<V> > 0) && (is_same<V, S> || is_number<S>), Result>;

// A scalar operand stands for each element, and takes the element's type first.
template <class V, class S>
HIPSWEEP_INLINE V broadcast(const S& operand) {
  if constexpr (is_same<V, S>) {
    return operand;
  } else {
    V all;
    all.x = operand;
    if constexpr (vector_length<V> > 1) all.y = operand;
    if constexpr (vector_length<V> > 2) all.z = operand;
    if constexpr (vector_length<V> > 3) all.w = operand;
    return all;
  }
}

template <class V, class Update>
HIPSWEEP_INLINE V& update_elements(V& left, const V right, Update update) {
  update(left.x, right.x);
  if constexpr (vector_length<V> > 1) update(left.y, right.y);
  if constexpr (vector_length<V> > 2) update(left.z, right.z);
  if constexpr (vector_length<V> > 3) update(left.w, right.w);
  return left;
}

}  // namespace hipsweep_detail

#define HIPSWEEP_VECTOR_OPERATOR(OP, ASSIGN)                                                         \
  template <class V, class S>                                                                        \
  HIPSWEEP_INLINE hipsweep_detail::IfOperands<V, S, V&> operator ASSIGN(V & left, const S & right) { \
    return hipsweep_detail::update_elements(left, hipsweep_detail::broadcast<V>(right),              \
                                            [](auto& a, auto b) { a ASSIGN b; });                    \
  }                                                                                                  \
  template <class V, class S>                                                                        \
  HIPSWEEP_INLINE hipsweep_detail::IfOperands<V, S> operator OP(V left, const S & right) {           \
    return left ASSIGN right;                                                                        \
  }                                                                                                  \
  template <class S, class V, hipsweep_detail::Require<hipsweep_detail::is_number<S>> = 0>           \
  HIPSWEEP_INLINE hipsweep_detail::IfVector<V> operator OP(S left, const V & right) {                \
    return hipsweep_detail::broadcast<V>(left) OP right;                                             \
  }
HIPSWEEP_VECTOR_OPERATOR(+, +=)
HIPSWEEP_VECTOR_OPERATOR(-, -=)
HIPSWEEP_VECTOR_OPERATOR(*, *=)
HIPSWEEP_VECTOR_OPERATOR(/, /=)
HIPSWEEP_VECTOR_OPERATOR(%, %=)
HIPSWEEP_VECTOR_OPERATOR(&, &=)
HIPSWEEP_VECTOR_OPERATOR(|, |=)
HIPSWEEP_VECTOR_OPERATOR(^, ^=)
HIPSWEEP_VECTOR_OPERATOR(<<, <<=)
HIPSWEEP_VECTOR_OPERATOR(>>, >>=)
#undef HIPSWEEP_VECTOR_OPERATOR

template <class V>
HIPSWEEP_INLINE hipsweep_detail::IfVector<V> operator-(V vector) {
  return hipsweep_detail::update_elements(vector, vector, [](auto& a, auto b) { a = -b; });
}

template <class V>
HIPSWEEP_INLINE hipsweep_detail::IfVector<V> operator~(V vector) {
  return hipsweep_detail::update_elements(vector, vector, [](auto& a, auto b) { a = ~b; });
}

template <class V>
HIPSWEEP_INLINE hipsweep_detail::IfVector<V, bool> operator==(V left, V right) {
  bool equal = true;
  hipsweep_detail::update_elements(left, right, [&](auto a, auto b) { equal &= a == b; });
  return equal;
}

template <class V>
HIPSWEEP_INLINE hipsweep_detail::IfVector<V, bool> operator!=(V left, V right) {
  return !(left == right);
}
