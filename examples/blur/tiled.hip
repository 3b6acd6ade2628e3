// A moving average, with zeros beyond the ends. A block first copies its stretch to shared memory.
#include <hip/hip_runtime.h>

__global__ void blur(float* out, const float* x, int n, int radius) {
  extern __shared__ float stretch[];
  const int first = blockIdx.x * BLOCK;
  for (int i = threadIdx.x; i < BLOCK + 2 * radius; i += BLOCK) {
    const int source = first + i - radius;
    stretch[i] = source >= 0 && source < n ? x[source] : 0;
  }
  __syncthreads();

  float sum = 0;
  for (int i = 0; i <= 2 * radius; ++i) sum += stretch[threadIdx.x + i];
  if (first + threadIdx.x < n) out[first + threadIdx.x] = sum / (2 * radius + 1);
}
