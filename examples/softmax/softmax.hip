// Softmax over the last dimension, with one wave a row.
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
#include <float.h>
#include <stdint.h>

#include "wave.h"

namespace attention {

__device__ inline float exponential(float value) { return USE_EXP2 ? exp2f(value * 1.44269504f) : expf(value); }

template <typename T, int Block>
__global__ void __launch_bounds__(Block)
    softmax(T* __restrict__ out, const T* __restrict__ x, int64_t rows, int32_t columns) {
  const int64_t row = int64_t(blockIdx.x) * (Block / warpSize) + threadIdx.x / warpSize;
  if (row >= rows) return;
  const int lane = threadIdx.x % warpSize;
  x += row * columns;
  out += row * columns;

  float peak = -FLT_MAX;
  for (int i = lane; i < columns; i += warpSize) peak = fmaxf(peak, float(x[i]));
  peak = wave::largest(peak);

  float total = 0;
  for (int i = lane; i < columns; i += warpSize) total += exponential(float(x[i]) - peak);
  total = wave::sum(total);

  for (int i = lane; i < columns; i += warpSize) out[i] = T(exponential(float(x[i]) - peak) / total);
}

template <typename T>
__global__ void softmax_reference(T* out, const T* x, int64_t rows, int32_t columns) {
  const int64_t row = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  double total = 0;
  for (int i = 0; i < columns; ++i) total += exp(double(float(x[row * columns + i])));
  for (int i = 0; i < columns; ++i) out[row * columns + i] = T(float(exp(double(float(x[row * columns + i]))) / total));
}

}  // namespace attention
