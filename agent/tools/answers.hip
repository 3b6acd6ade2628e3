// Describes a right answer, and compares an output with it.
#include "tally.h"

// Over finite values whose magnitude is below `cutoff`: their count in `flagged`, the largest in `peak`, and the sum
// of their squares in multiples of `unit`. Values that look like poison are `noted`, and `worst` marks a non-finite.
extern "C" __global__ void hipsweep_summarize(const Word* data, u64 len, Format format, double cutoff, double unit,
                                              Tally* total) {
  const u32 per_word = 128 / format.bits;
  const double per_unit = 1 / unit;
  Tally mine = {};
  FOR_EACH(word, (len + per_word - 1) / per_word) {
    const Word values = data[word];
#pragma unroll 1
    for (u32 i = 0; i < per_word && word * per_word + i < len; ++i) {
      const u64 bits = element(values, format.bits, i);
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

// Returns |got - want| / (|want| + scale) for elements whose bits differ. If either is not finite, the error is
// infinite, unless both are NaN.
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
  const u32 per_word = 128 / format.bits;
  Tally mine = {};
  FOR_EACH(word, (len + per_word - 1) / per_word) {
    const Word got = copies.mine()[word], want = expected[word];
    const u32 count = min(u64(per_word), len - word * per_word);
    mine.seen += count;
    if (got == want) continue;
#pragma unroll 1
    for (u32 i = 0; i < count; ++i) {
      const u64 got_bits = element(got, format.bits, i), want_bits = element(want, format.bits, i);
      if (got_bits == want_bits || (rule.used < rule.pitch && (word * per_word + i) % rule.pitch >= rule.used))
        continue;
      const double error = error_of(format, got_bits, want_bits, rule.scale);
      mine.peak = max(mine.peak, bits_of(error));
      if (error <= rule.tolerance) continue;
      ++mine.flagged;
      mine.noted += got_bits == element(image[word], format.bits, i);
      mine.worst = max(mine.worst, ranked(bits_of(error) >> 43, blockIdx.y * len + word * per_word + i));
    }
  }
  add_to(total, mine);
}

// Finds the most of the finite values in `peak`, and the least inverted in `worst`, each as a key that sorts as it
// does.
extern "C" __global__ void hipsweep_range(const Word* data, u64 len, Format format, Tally* total) {
  const u32 per_word = 128 / format.bits;
  Tally mine = {};
  FOR_EACH(index, len) {
    const double value = decode(format, element(data[index / per_word], format.bits, index % per_word));
    if (!is_finite(value)) continue;
    const u64 key = bits_of(value) >> 63 ? ~bits_of(value) : bits_of(value) | 1ull << 63;
    mine.peak = max(mine.peak, key);
    mine.worst = max(mine.worst, ~key);
  }
  add_to(total, mine);
}
