// Counts bytes, with one atomic in global memory for each.
#include <hip/hip_runtime.h>
#include <stdint.h>

__global__ void histogram(uint32_t* counts, const uint8_t* bytes, int n) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) atomicAdd(&counts[bytes[i]], 1u);
}
