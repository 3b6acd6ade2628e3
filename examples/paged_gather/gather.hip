// Gathers tokens from a paged fp8 cache, and scales them back to floats head by head.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
#include <stdint.h>

#if defined(dtype_e4m3)
constexpr int kMantissaBits = 3, kBias = 7;
#elif defined(dtype_e4m3fnuz)
constexpr int kMantissaBits = 3, kBias = 8;
#elif defined(dtype_e5m2)
constexpr int kMantissaBits = 2, kBias = 15;
#endif

struct Cache {
  int16_t heads;
  const uint8_t* pages;  // [page][token][head][channel]
  const int32_t* page_table;
  const float* head_scales;
  int32_t page_tokens;
  int32_t head_size;
  bool is_scaled;
};

__device__ uint8_t cached(const Cache& cache, int token, int column) {
  const int slot = cache.page_table[token / cache.page_tokens] * cache.page_tokens + token % cache.page_tokens;
  return cache.pages[slot * cache.heads * cache.head_size + column];
}

// A finite fp8 is an fp16 with fewer bits and another bias.
__device__ float to_float(uint8_t bits) {
  const uint16_t widened = (bits & 0x80) << 8 | (bits & 0x7f) << (10 - kMantissaBits);
  return __half2float(__ushort_as_half(widened)) * (1 << (15 - kBias));
}

// `offsets` is optional.
__global__ void gather(float* out, Cache cache, const int32_t* tokens, const bool* is_live, const float* offsets) {
  const int width = cache.heads * cache.head_size, row = blockIdx.x;
  for (int column = threadIdx.x; column < width; column += BLOCK) {
    float value = is_live[row] ? to_float(cached(cache, tokens[row], column)) : 0;
    if (cache.is_scaled) value *= cache.head_scales[column / cache.head_size];
    out[row * width + column] = offsets ? value + offsets[column] : value;
  }
}

__global__ void gather_reference(float* out, Cache cache, const int32_t* tokens, const bool* is_live) {
  const int row = blockIdx.x, head = blockIdx.y, column = head * cache.head_size + threadIdx.x;
  const int bits = cached(cache, tokens[row], column);
  const int exponent = (bits & 0x7f) >> kMantissaBits, mantissa = bits % (1 << kMantissaBits);
  const int significand = exponent ? mantissa + (1 << kMantissaBits) : mantissa;
  const float value = ldexpf(bits & 0x80 ? -significand : significand, max(exponent, 1) - kBias - kMantissaBits);
  const float scale = cache.is_scaled ? cache.head_scales[head] : 1;
  out[row * cache.heads * cache.head_size + column] = is_live[row] ? value * scale : 0;
}
