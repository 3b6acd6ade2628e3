// Layer normalisation in fp16, with one wave a row. It also saves each row's mean, for the backward pass.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

__device__ float wave_sum(float value) {
  for (int distance = warpSize / 2; distance > 0; distance /= 2) value += __shfl_xor(value, distance);
  return value;
}

__global__ void layer_norm(__half* out, float* means, const __half* x, const float* gain, int rows, int columns) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y, lane = threadIdx.x;
  if (row >= rows) return;
  x += row * columns;
  out += row * columns;

  float sum = 0;
  for (int i = lane; i < columns; i += warpSize) sum += __half2float(x[i]);
  const float mean = wave_sum(sum) / columns;

  float squares = 0;
  for (int i = lane; i < columns; i += warpSize) squares += (__half2float(x[i]) - mean) * (__half2float(x[i]) - mean);
  const float factor = rsqrtf(wave_sum(squares) / columns + 1e-5f);

  for (int i = lane; i < columns; i += warpSize) out[i] = __float2half((__half2float(x[i]) - mean) * factor * gain[i]);
  if (lane == 0) means[row] = mean;
}
