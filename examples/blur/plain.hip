// The first, unoptimised version, which now serves as the reference.
#include <hip/hip_runtime.h>

template <typename Sum>
__global__ void blur(float* out, const float* x, int n, int radius) {
  const int center = blockIdx.x * BLOCK + threadIdx.x;
  if (center >= n) return;
  Sum sum = 0;
  for (int i = max(center - radius, 0); i <= min(center + radius, n - 1); ++i) sum += x[i];
  out[center] = sum / (2 * radius + 1);
}
