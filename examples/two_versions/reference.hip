// One thread a bin, with no atomics.
#include <hip/hip_runtime.h>
#include <stdint.h>

__global__ void histogram_reference(uint32_t* counts, const uint8_t* bytes, int n) {
  uint32_t count = 0;
  for (int i = 0; i < n; ++i) count += bytes[i] == threadIdx.x;
  counts[threadIdx.x] = count;
}
