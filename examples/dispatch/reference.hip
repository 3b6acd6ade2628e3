#include <hip/hip_runtime.h>

__global__ void plain_matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  const size_t index = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (index >= size_t(m) * n) return;
  double sum = 0;
  for (int i = 0; i < k; ++i) sum += double(a[index / n * k + i]) * b[index % n * k + i];
  c[index] = sum;
}
