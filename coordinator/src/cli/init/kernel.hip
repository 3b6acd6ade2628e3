// out[row][column] = max(x[row][column] + bias[column], 0). Put your own kernel in its place.
//
// This is ordinary HIP, and the same source runs on AMD GPUs, on NVIDIA GPUs and on the CPU.
#include <hip/hip_runtime.h>

// BLOCK and PER_THREAD are the params of kernel.toml. Each variant is compiled with its own values, as macros.
// Sizes come as arguments, so one build serves every shape.
__global__ void bias_relu(float* out, const float* x, const float* bias, long long count, int columns) {
  const long long first = (long long)blockIdx.x * BLOCK * PER_THREAD + threadIdx.x;
  for (int step = 0; step < PER_THREAD; ++step) {
    // Neighbouring threads touch neighbouring elements, which keeps their accesses together.
    const long long i = first + step * BLOCK;
    if (i < count) out[i] = fmaxf(x[i] + bias[i % columns], 0.0f);
  }
}

// The right answer, which every variant's output is compared with. It is not timed, so keep it plain.
__global__ void bias_relu_reference(float* out, const float* x, const float* bias, long long count, int columns) {
  const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float sum = x[i] + bias[i % columns];
  out[i] = sum > 0.0f ? sum : 0.0f;
}
