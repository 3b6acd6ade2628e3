// The worker's own kernels. They make data and check answers where those lie, on the device.
#include "tally.h"

enum Distribution : u32 { kIntegers, kUniform, kNormal };

struct Recipe {
  u64 seed;
  u64 first, span;  // Of integers.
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

extern "C" __global__ void hipsweep_generate(void* data, u64 len, Format format, Recipe recipe) {
  FOR_EACH(index, len) store(data, format.bytes, index, draw(recipe, format, index));
}

// Where the answer itself looks like poison, a finite pattern stands in, so that no unwritten element can pass.
extern "C" __global__ void hipsweep_poison(void* data, u64 len, Format format, const Word* expected) {
  const u32 per_word = 16 / format.bytes;
  FOR_EACH(index, len) {
    const bool clashes =
        expected && looks_like_poison(format, element(expected[index / per_word], format.bytes, index % per_word));
    store(data, format.bytes, index, clashes ? 0x7373737373737373 : poison(format));
  }
}

extern "C" __global__ void hipsweep_copy(Copies copies, const Word* source, u64 words) {
  FOR_EACH(word, words) copies.mine()[word] = source[word];
}

// Also serves to flush the caches, since it reads everything and leaves no line dirty.
extern "C" __global__ void hipsweep_checksum(const Word* data, u64 words, Tally* total) {
  Tally mine = {};
  FOR_EACH(word, words) {
    const Word bits = data[word];
    mine.noted += (bits.low + 3 * bits.high) * (2 * word + 1);
    ++mine.seen;
  }
  add_to(total, mine);
}

// Flags the bytes that differ from the image, apart from those from `skip_from` up to `skip_to`.
extern "C" __global__ void hipsweep_differences(Copies copies, const Word* image, u64 skip_from, u64 skip_to,
                                                Tally* total) {
  const u64 skipped_words = (skip_to - skip_from) / 16;
  Tally mine = {};
  FOR_EACH(visited, copies.stride - skipped_words) {
    const u64 word = visited < skip_from / 16 ? visited : visited + skipped_words;
    const Word got = copies.mine()[word], want = image[word];
    ++mine.seen;
    if (got == want) continue;
#pragma unroll 1
    for (u32 byte = 0; byte < 16; ++byte) {
      const u64 offset = 16 * word + byte;
      if (element(got, 1, byte) == element(want, 1, byte) || (offset >= skip_from && offset < skip_to)) continue;
      ++mine.flagged;
      mine.worst = max(mine.worst, ranked(1, offset));
    }
  }
  add_to(total, mine);
}

// Over finite values whose magnitude is below `cutoff`: their count in `flagged`, the largest in `peak`, and the sum
// of their squares in multiples of `unit`. Values that look like poison are `noted`, and `worst` marks a non-finite.
extern "C" __global__ void hipsweep_summarize(const Word* data, u64 len, Format format, double cutoff, double unit,
                                              Tally* total) {
  const u32 per_word = 16 / format.bytes;
  const double per_unit = 1 / unit;
  Tally mine = {};
  FOR_EACH(word, (len + per_word - 1) / per_word) {
    const Word values = data[word];
#pragma unroll 1
    for (u32 i = 0; i < per_word && word * per_word + i < len; ++i) {
      const u64 bits = element(values, format.bytes, i);
      const double magnitude = fabs(decode(format, bits));
      ++mine.seen;
      mine.noted += bits == poison(format) || is_nan(magnitude);
      mine.worst |= !is_finite(magnitude);
      if (!(magnitude < cutoff)) continue;
      ++mine.flagged;
      mine.peak = max(mine.peak, bits_of(magnitude));
      mine.sum += magnitude * per_unit * (magnitude * per_unit);
    }
  }
  add_to(total, mine);
}

// |got - want| / (|want| + scale), for elements whose bits differ. Infinite if their kinds do.
__device__ inline double error_of(Format format, u64 got_bits, u64 want_bits, double scale) {
  const double got = decode(format, got_bits), want = decode(format, want_bits);
  if (!is_finite(got) || !is_finite(want)) return is_nan(got) && is_nan(want) ? 0 : __longlong_as_double(kInfinityBits);
  // Two 64-bit integers can differ and yet convert to the same double.
  const double difference = format.kind < kIeee ? fmax(fabs(got - want), 1.0) : fabs(got - want);
  return difference == 0 ? 0 : 0.5 * difference / (0.5 * fabs(want) + 0.5 * scale);
}

struct Rule {
  double tolerance, scale;
  u64 pitch, used;  // Of each `pitch` elements, only the first `used` count.
};

// Flags the elements that are out of tolerance, and notes those of them that are still as in the image.
extern "C" __global__ void hipsweep_compare(Copies copies, const Word* expected, const Word* image, u64 len,
                                            Format format, Rule rule, Tally* total) {
  const u32 per_word = 16 / format.bytes;
  Tally mine = {};
  FOR_EACH(word, (len + per_word - 1) / per_word) {
    const Word got = copies.mine()[word], want = expected[word];
    const u32 count = min(u64(per_word), len - word * per_word);
    mine.seen += count;
    if (got == want) continue;
#pragma unroll 1
    for (u32 i = 0; i < count; ++i) {
      const u64 got_bits = element(got, format.bytes, i), want_bits = element(want, format.bytes, i);
      if (got_bits == want_bits || (rule.used < rule.pitch && (word * per_word + i) % rule.pitch >= rule.used))
        continue;
      const double error = error_of(format, got_bits, want_bits, rule.scale);
      mine.peak = max(mine.peak, bits_of(error));
      if (error <= rule.tolerance) continue;
      ++mine.flagged;
      mine.noted += got_bits == element(image[word], format.bytes, i);
      mine.worst = max(mine.worst, ranked(bits_of(error) >> 43, blockIdx.y * len + word * per_word + i));
    }
  }
  add_to(total, mine);
}

// Holds the queue until the host has put a whole batch behind it. It gives up after a second or so, and says so.
extern "C" __global__ void hipsweep_gate(volatile u32* words, u32 ticket) {
  for (u32 polls = 0; int(words[0] - ticket) < 0; ++polls) {
    if (polls < 1000000) continue;
    words[1] = 1;
    return;
  }
}

// Does 128 multiply-adds a step, in chains enough to fill the pipeline. Each adds three, so the sums say how many
// ran. Adding one would take an instruction that RDNA cannot issue in pairs.
extern "C" __global__ void hipsweep_multiply_add(u32 steps, float one, Tally* total) {
  constexpr int kChains = 32;
  float sums[kChains];
  // Sums that were equal in all threads could be moved to a scalar unit.
  UNROLLED for (int chain = 0; chain < kChains; ++chain) sums[chain] = threadIdx.x + chain;
#pragma unroll 1
  for (u32 step = 0; step < steps; ++step) {
    UNROLLED for (int chain = 0; chain < kChains; ++chain) {
      sums[chain] = (((sums[chain] * one + 3) * one + 3) * one + 3) * one + 3;
    }
  }
  Tally mine = {};
  UNROLLED for (int chain = 0; chain < kChains; ++chain) mine.seen += u32(sums[chain]) - threadIdx.x - chain;
  mine.seen /= 3;
  add_to(total, mine);
}
