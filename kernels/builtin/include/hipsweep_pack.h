// Neighbouring elements that move to or from memory together.
#pragma once

#include <hip/hip_runtime.h>

constexpr unsigned widest_access_bytes = 16;

// The largest power of two that divides `count` and is at most `limit`, itself a power of two.
__host__ __device__ constexpr unsigned power_of_two_in(unsigned count, unsigned limit) {
  return count % limit == 0 ? limit : count & (~count + 1);
}

template <class T, unsigned Count>
struct alignas(power_of_two_in(sizeof(T) * Count, widest_access_bytes)) Pack {
  T values[Count];

  __device__ static Pack load(const void* from) { return *static_cast<const Pack*>(from); }
  __device__ void store(void* to) const { *static_cast<Pack*>(to) = *this; }
};

// One widest access, of no particular type.
#if defined(__AMDGCN__)
// Held across a loop's iterations, a struct would go to scratch memory.
using Chunk = unsigned __attribute__((ext_vector_type(4)));
#else
using Chunk = uint4;
#endif
