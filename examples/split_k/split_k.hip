// C = A B for a small C and a long K, which is cut into SPLITS slices so that there are enough blocks.
#include <hip/hip_runtime.h>

// Each slice, along the grid's z, writes an m x n matrix of its own.
__global__ void multiply(float* slices, const float* a, const float* b, int m, int n, int k) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= m || column >= n) return;
  const int length = (k + SPLITS - 1) / SPLITS, first = blockIdx.z * length;
  float sum = 0;
  for (int i = first; i < min(first + length, k); ++i) sum += a[row * k + i] * b[i * n + column];
  slices[(blockIdx.z * m + row) * n + column] = sum;
}

__global__ void add_slices(float* c, const float* slices, int m, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= m * n) return;
  float sum = 0;
  for (int slice = 0; slice < SPLITS; ++slice) sum += slices[slice * m * n + i];
  c[i] = sum;
}

__global__ void multiply_reference(float* c, const float* a, const float* b, int m, int n, int k) {
  const int row = blockIdx.y, column = blockIdx.x;
  double sum = 0;
  for (int i = 0; i < k; ++i) sum += double(a[row * k + i]) * b[i * n + column];
  c[row * n + column] = sum;
}
