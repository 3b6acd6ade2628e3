// Gated SiLU. A thread takes UNROLL packs of VEC neighbouring elements, and loads them all before it uses one.
#include <hip/hip_bf16.h>
#include <hip/hip_runtime.h>

struct alignas(2 * VEC) Pack {
  __hip_bfloat16 values[VEC];
};

// HIP's `__fdividef` is a full division, of ten instructions.
__device__ inline float quick_quotient(float dividend, float divisor) {
#if defined(__AMDGCN__)
  return dividend * __builtin_amdgcn_rcpf(divisor);
#else
  return __fdividef(dividend, divisor);
#endif
}

// Before gfx950, `__float2bfloat16` in AMD's header branches for each element, and the compiler's own cast does not.
__device__ inline __hip_bfloat16 rounded(float value) {
#if defined(__AMDGCN__) && __clang_major__ >= 18
  return __builtin_bit_cast(__hip_bfloat16, static_cast<__bf16>(value));
#else
  return __float2bfloat16(value);
#endif
}

__device__ inline __hip_bfloat16 gated_silu(__hip_bfloat16 gate, __hip_bfloat16 up) {
  const float x = __bfloat162float(gate);
  return rounded(quick_quotient(x, 1.0f + __expf(-x)) * __bfloat162float(up));
}

// Rows are whole packs, so every access is aligned. Indices have 32 bits, since those divide faster.
__device__ inline void by_packs(Pack* __restrict__ out, const Pack* __restrict__ in, unsigned packs,
                                unsigned packs_per_row) {
  const unsigned first = blockIdx.x * (BLOCK * UNROLL) + threadIdx.x;
  Pack gates[UNROLL], ups[UNROLL];
#pragma unroll
  for (int step = 0; step < UNROLL; ++step) {
    const unsigned pack = first + step * BLOCK;
    if (pack < packs) {
      const unsigned gate = pack + pack / packs_per_row * packs_per_row;
      gates[step] = in[gate];
      ups[step] = in[gate + packs_per_row];
    }
  }
#pragma unroll
  for (int step = 0; step < UNROLL; ++step) {
    const unsigned pack = first + step * BLOCK;
    if (pack < packs) {
      Pack result;
#pragma unroll
      for (int i = 0; i < VEC; ++i) result.values[i] = gated_silu(gates[step].values[i], ups[step].values[i]);
      out[pack] = result;
    }
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    silu(__hip_bfloat16* __restrict__ out, const __hip_bfloat16* __restrict__ in, long long rows, long long columns) {
  const long long elements = rows * columns;
  if (columns % VEC == 0 && elements / VEC < (1LL << 31)) {
    by_packs(reinterpret_cast<Pack*>(out), reinterpret_cast<const Pack*>(in), elements / VEC, columns / VEC);
  } else {
    // Rows start at any alignment, or the input has more packs than 32 bits can count, so elements go one at a time.
#pragma unroll 1
    for (long long i = (long long)blockIdx.x * BLOCK + threadIdx.x; i < elements; i += (long long)gridDim.x * BLOCK) {
      const long long gate = i + i / columns * columns;
      out[i] = gated_silu(in[gate], in[gate + columns]);
    }
  }
}
