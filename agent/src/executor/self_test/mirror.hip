// Reverses each block's elements through shared memory, so that a right answer needs a working barrier.
#include <hip/hip_runtime.h>

constexpr int kBlock = 256;

template <int kSpoiled>
__global__ void mirror(float* out, const float* x, float gain) {
  __shared__ float tile[kBlock];
  const int i = blockIdx.x * kBlock + threadIdx.x;
  tile[threadIdx.x] = x[i];
  __syncthreads();
  out[i] = gain * tile[kBlock - 1 - threadIdx.x] + (i == kSpoiled ? 1.0f : 0.0f);
}

__global__ void mirror_reference(float* out, const float* x, float gain) {
  const int i = blockIdx.x * kBlock + threadIdx.x;
  out[i] = gain * x[i ^ (kBlock - 1)];
}
