// Makes inputs and poison.
#include "tally.h"

enum Distribution : u32 { kIntegers, kUniform, kNormal };

struct Recipe {
  u64 seed;
  u64 first, span;  // The range of `kIntegers`.
  double a, b;      // The bounds, or the mean and the deviation.
  u64 row_length;   // Zero if rows are not scaled.
  double row_low, row_high;
  u64 distribution;
};

// SplitMix64 (Steele, Lea and Flood, 2014), which can jump to any position.
__device__ inline u64 random_bits(u64 seed, u64 position) {
  u64 bits = seed + position * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

__device__ inline double between(double low, double high, u64 bits) {
  const double share = double(static_cast<long long>(bits >> 11)) * power_of_two(-53);
  return low * (1 - share) + high * share;
}

__device__ inline u64 draw(const Recipe& recipe, Format format, u64 index) {
  u64 bits = random_bits(recipe.seed, index);
  if (recipe.distribution == kIntegers) return recipe.first + (~recipe.span ? __umul64hi(bits, recipe.span + 1) : bits);
  double factor = 1;
  if (recipe.row_length) {
    factor = between(recipe.row_low, recipe.row_high, random_bits(~recipe.seed, index / recipe.row_length));
  }
  if (recipe.distribution == kNormal) {
    const float radius = sqrtf(-2 * logf(u32((bits >> 40) + 1) / 16777216.0f));
    const float angle = u32(bits & 0xffffff) * (6.2831853f / 16777216.0f);
    return encode(format, factor * (recipe.a + recipe.b * (radius * cosf(angle))));
  }
  // Rounding to a narrow type can reach the upper bound, which is excluded, so such a value is drawn again.
#pragma unroll 1
  for (int tries = 1;; ++tries, bits = random_bits(bits, 1)) {
    const u64 drawn = encode(format, factor * between(recipe.a, recipe.b, bits));
    const double value = decode(format, drawn);
    if (recipe.row_length || tries == 16 || (value >= recipe.a && value < recipe.b)) return drawn;
  }
}

// Stores the elements that `make` gives. Two of 4 bits share a byte, which one thread must write.
template <class Make>
__device__ inline void store_each(void* data, u64 len, Format format, Make make) {
  const u32 together = format.bits == 4 ? 2 : 1;
  FOR_EACH(unit, (len + together - 1) / together) {
    u64 bits = 0;
#pragma unroll 1
    for (u32 i = 0; i < together && unit * together + i < len; ++i)
      bits |= (make(unit * together + i) & ones(format.bits)) << 4 * i;
    store(data, format.bits, unit, bits);
  }
}

extern "C" __global__ void hipsweep_generate(void* data, u64 len, Format format, Recipe recipe) {
  store_each(data, len, format, [&](u64 index) { return draw(recipe, format, index); });
}

// Fills an output with poison. Where the answer itself looks like poison, a finite pattern stands in, so that no
// unwritten element can pass.
extern "C" __global__ void hipsweep_poison(void* data, u64 len, Format format, const Word* expected) {
  const u32 per_word = 128 / format.bits;
  store_each(data, len, format, [&](u64 index) {
    const bool clashes =
        expected && looks_like_poison(format, element(expected[index / per_word], format.bits, index % per_word));
    return clashes ? 0x7373737373737373 : poison(format);
  });
}
