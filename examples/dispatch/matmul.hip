// C = A * B in fp32, with A and C row-major and B column-major, as a linear layer has them.
#pragma once
#include <hip/hip_runtime.h>

// A block of TileM x TileN threads makes one tile of C, and stages Depth of K at a time in shared memory.
template <int TileM, int TileN, int Depth>
__global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  __shared__ float a_tile[TileM][Depth], b_tile[TileN][Depth + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * TileM + y, column = blockIdx.x * TileN + x;
  float sum = 0;
  for (int start = 0; start < k; start += Depth) {
    for (int i = x; i < Depth; i += TileN) a_tile[y][i] = row < m && start + i < k ? a[size_t(row) * k + start + i] : 0;
    for (int i = y; i < Depth; i += TileM)
      b_tile[x][i] = column < n && start + i < k ? b[size_t(column) * k + start + i] : 0;
    __syncthreads();
    for (int i = 0; i < Depth; ++i) sum += a_tile[y][i] * b_tile[x][i];
    __syncthreads();
  }
  if (row < m && column < n) c[size_t(row) * n + column] = sum;
}
