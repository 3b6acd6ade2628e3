// Gated SiLU in double precision, an element at a time.
#include <hip/hip_bf16.h>
#include <hip/hip_runtime.h>

extern "C" __global__ void silu_reference(__hip_bfloat16* out, const __hip_bfloat16* in, long long rows,
                                          long long columns) {
  const long long threads = (long long)gridDim.x * blockDim.x;
  for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < rows * columns; i += threads) {
    const __hip_bfloat16* row = in + i / columns * 2 * columns;
    const double gate = __bfloat162float(row[i % columns]);
    const double up = __bfloat162float(row[columns + i % columns]);
    out[i] = __float2bfloat16(float(gate / (1.0 + exp(-gate)) * up));
  }
}
