// Counts bytes in shared memory, and adds each block's counts to the total once.
#include <hip/hip_runtime.h>
#include <stdint.h>

__global__ void histogram(uint32_t* counts, const uint8_t* bytes, int n) {
  __shared__ uint32_t ours[256];
  for (int bin = threadIdx.x; bin < 256; bin += BLOCK) ours[bin] = 0;
  __syncthreads();
  for (int step = 0; step < PER_THREAD; ++step) {
    const int i = (blockIdx.x * PER_THREAD + step) * BLOCK + threadIdx.x;
    if (i < n) atomicAdd(&ours[bytes[i]], 1u);
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < 256; bin += BLOCK) atomicAdd(&counts[bin], ours[bin]);
}
