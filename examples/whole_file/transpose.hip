// A complete program, which `hipcc transpose.hip` builds and runs. A sweep uses only its kernels.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <numeric>
#include <vector>

template <int Tile>
__global__ void transpose(float* out, const float* in, int rows, int columns) {
  __shared__ float tile[Tile][Tile + 1];  // The extra column spreads a column over the banks.
  const int top = blockIdx.y * Tile, left = blockIdx.x * Tile;
  const int x = threadIdx.x, y = threadIdx.y;
  if (top + y < rows && left + x < columns) tile[y][x] = in[(top + y) * columns + left + x];
  __syncthreads();
  if (left + y < columns && top + x < rows) out[(left + y) * rows + top + x] = tile[x][y];
}

__global__ void transpose_reference(float* out, const float* in, int rows, int columns) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows * columns) out[i % columns * rows + i / columns] = in[i];
}

int main() {
  constexpr int size = 64, tile = 16;
  std::vector<float> host(size * size);
  std::iota(host.begin(), host.end(), 0.0f);
  const size_t bytes = host.size() * sizeof(float);

  float *in, *out;
  if (hipMalloc(&in, bytes) != hipSuccess || hipMalloc(&out, bytes) != hipSuccess) return 1;
  if (hipMemcpy(in, host.data(), bytes, hipMemcpyHostToDevice) != hipSuccess) return 1;
  transpose<tile><<<dim3(size / tile, size / tile), dim3(tile, tile)>>>(out, in, size, size);
  if (hipMemcpy(host.data(), out, bytes, hipMemcpyDeviceToHost) != hipSuccess) return 1;
  std::printf("out[1] is %g, and should be %d\n", host[1], size);
}
