// Scales a vector to unit length. No block can scale until all have summed, so it takes two launches.
#include <hip/hip_runtime.h>

__device__ float block_sum(float value) {
  __shared__ float sums[BLOCK];
  sums[threadIdx.x] = value;
  __syncthreads();
  for (int half = BLOCK / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    __syncthreads();
  }
  return sums[0];
}

__global__ void sum_squares(float* partials, const float* x, int n) {
  float sum = 0;
  for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK) sum += x[i] * x[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

__global__ void scale(float* out, const float* x, const float* partials, int n) {
  float sum = 0;
  for (int part = 0; part < PARTS; ++part) sum += partials[part];
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) out[i] = x[i] * rsqrtf(sum);
}

__global__ void normalise_reference(float* out, const float* x, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i) sum += double(x[i]) * x[i];
  for (int i = 0; i < n; ++i) out[i] = x[i] / sqrt(sum);
}
