// A lane's own reads from shared memory.
#pragma once

#include "../hipsweep_pack.h"

namespace mma {

// Count elements of one line, from k on. Bits stands for the element's type, and has its size.
template <class Bits, unsigned Count, class View>
__device__ __forceinline__ Pack<Bits, Count> read_along_k(const View& view, unsigned line, unsigned k) {
  constexpr unsigned width = View::is_k_contiguous ? power_of_two_in(Count, widest_access_bytes / sizeof(Bits)) : 1;
  Pack<Bits, Count> all;
#pragma unroll
  for (unsigned first = 0; first < Count; first += width) {
    const auto piece = Pack<Bits, width>::load(view.at(line, k + first));
#pragma unroll
    for (unsigned i = 0; i < width; ++i) all.values[first + i] = piece.values[i];
  }
  return all;
}

}  // namespace mma
