// Elements of any type as bits, with the type described at run time, so that one build serves them all.
#pragma once

using u32 = unsigned;
using u64 = unsigned long long;

enum Kind : u32 { kUnsigned, kSigned, kIeee, kNanIsAllOnes, kNanIsNegativeZero, kAllFinite, kPowerOfTwo };

struct Format {
  u32 kind, bits, exponent_bits, mantissa_bits;
  int bias;
};

// The unit of every access.
struct alignas(16) Word {
  u64 low, high;
};

constexpr u64 kInfinityBits = 0x7ff0000000000000;

__device__ inline bool operator==(Word a, Word b) { return a.low == b.low && a.high == b.high; }
__device__ inline u64 ones(u32 bits) { return ~0ull >> (64 - bits); }
__device__ inline u64 bits_of(double value) { return __double_as_longlong(value); }
__device__ inline double power_of_two(int exponent) { return __longlong_as_double(u64(exponent + 1023) << 52); }
__device__ inline bool is_finite(double value) { return (bits_of(value) & kInfinityBits) != kInfinityBits; }
__device__ inline bool is_nan(double value) { return bits_of(value) << 1 > kInfinityBits << 1; }

__device__ inline u64 element(Word word, u32 bits, u32 index) {
  const u32 offset = bits * index;
  return (offset < 64 ? word.low : word.high) >> offset % 64 & ones(bits);
}

__device__ inline void store(void* data, u32 width, u64 index, u64 bits) {
  if (width <= 8) static_cast<unsigned char*>(data)[index] = bits;
  if (width == 16) static_cast<unsigned short*>(data)[index] = bits;
  if (width == 32) static_cast<u32*>(data)[index] = bits;
  if (width == 64) static_cast<u64*>(data)[index] = bits;
}

// The magnitude of the largest finite float, as bits.
__device__ inline u64 largest(Format format) {
  const u64 all = ones(format.bits - 1);
  if (format.kind == kIeee) return all - ones(format.mantissa_bits) - 1;
  return format.kind == kNanIsAllOnes ? all - 1 : all;
}

__device__ inline double decode(Format format, u64 bits) {
  const u32 width = format.bits;
  if (format.kind == kPowerOfTwo)
    return bits == 0xff ? __longlong_as_double(~0ull) : power_of_two(int(bits) - format.bias);
  if (format.kind == kUnsigned) return double(bits);
  if (format.kind == kSigned) return double(static_cast<long long>(bits << (64 - width)) >> (64 - width));
  if (width == 64) return __longlong_as_double(bits);
  const u64 sign = bits >> (width - 1) << 63, magnitude = bits & ones(width - 1);
  if (magnitude > largest(format) || (format.kind == kNanIsNegativeZero && sign && !magnitude)) {
    const bool infinite = format.kind == kIeee && magnitude == largest(format) + 1;
    return __longlong_as_double(sign | kInfinityBits | u64(!infinite) << 51);
  }
  if (magnitude >> format.mantissa_bits == 0) {
    return (sign ? -1.0 : 1.0) * u32(magnitude) * power_of_two(1 - format.bias - int(format.mantissa_bits));
  }
  return __longlong_as_double(sign | ((magnitude << (52 - format.mantissa_bits)) + (u64(1023 - format.bias) << 52)));
}

// Rounds to the nearest float, with ties to even, and never past the largest.
__device__ inline u64 encode(Format format, double value) {
  if (format.bits == 64) return bits_of(value);
  if (format.kind == kPowerOfTwo)
    return min(max(int(bits_of(value * 1.4142135623730951) >> 52 & 0x7ff) - 1023 + format.bias, 0), 254);
  const int exponent = max(int(bits_of(value) >> 52 & 0x7ff) - 1023, 1 - format.bias);
  const u64 significand = u64(rint(fabs(value) * power_of_two(int(format.mantissa_bits) - exponent)));
  const u64 magnitude = min((u64(exponent + format.bias - 1) << format.mantissa_bits) + significand, largest(format));
  return magnitude | u64(value < 0 && magnitude) << (format.bits - 1);
}

// Returns the bits that mark an unwritten element: a NaN where the type has one, and otherwise all ones.
__device__ inline u64 poison(Format format) { return format.kind == kNanIsNegativeZero ? 0x80 : ones(format.bits); }

__device__ inline bool looks_like_poison(Format format, u64 bits) {
  return bits == poison(format) || is_nan(decode(format, bits));
}
