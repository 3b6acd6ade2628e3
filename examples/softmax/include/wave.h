// Reductions over one wave, of 32 lanes or 64. Every lane gets the result.
#pragma once

#include <hip/hip_runtime.h>

namespace wave {

__device__ inline float largest(float value) {
  for (int distance = warpSize / 2; distance > 0; distance /= 2) value = fmaxf(value, __shfl_xor(value, distance));
  return value;
}

__device__ inline float sum(float value) {
  for (int distance = warpSize / 2; distance > 0; distance /= 2) value += __shfl_xor(value, distance);
  return value;
}

}  // namespace wave
