// Gives CUDA's vector types HIP's operators.
#pragma once

// CUDA 13 deprecates double4 and the other 32-byte vectors; HIP does not.
#pragma nv_diag_suppress 1215, 1444

namespace hipsweep_detail {

#define HIPSWEEP_IS_VECTOR(V, LENGTH)                                                                               \
  is_one_of<V, char##LENGTH, uchar##LENGTH, short##LENGTH, ushort##LENGTH, int##LENGTH, uint##LENGTH, long##LENGTH, \
            ulong##LENGTH, longlong##LENGTH, ulonglong##LENGTH, float##LENGTH, double##LENGTH>

// The length is worked out on use, since a specialisation for each type would slow every build.
template <class V>
constexpr int find_vector_length() {
  if constexpr (!__is_class(V)) {
    return 0;
  } else {
    return HIPSWEEP_IS_VECTOR(V, 1)   ? 1
           : HIPSWEEP_IS_VECTOR(V, 2) ? 2
           : HIPSWEEP_IS_VECTOR(V, 3) ? 3
           : HIPSWEEP_IS_VECTOR(V, 4) ? 4
                                      : 0;
  }
}
#undef HIPSWEEP_IS_VECTOR

template <class V>
constexpr int vector_length = find_vector_length<V>();

}  // namespace hipsweep_detail

#include <hipsweep/vector_operators.h>
