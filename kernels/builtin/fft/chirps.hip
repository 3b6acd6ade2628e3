// Writes a seeded signal or its spectrum, each from its own formula, so that no FFT is needed to check an FFT.
//
// The signal is a sum of chirps. A tone would leave nearly every bin zero and a few too large for fp16, but a chirp has
// the same magnitude everywhere in both domains. By the reciprocity of quadratic Gauss sums, where b has N's parity,
//   x[n] = exp(i pi n (n + b) / N)   has the DFT   X[k] = sqrt(N) exp(i pi (N - (b - 2k)^2) / 4N).
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

using u64 = unsigned long long;

struct Side {
  u64 lengths[3];
  u64 rows, row_length, pitch, element_step, imaginary_step, scalar_bytes;
  u64 is_spectrum, is_of_real_signal, has_real_elements;
  double amplitude;
};

struct Complex {
  double re, im;
};

constexpr int kChirps = 2;

__device__ inline u64 mix(u64 bits) {
  bits = (bits + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 29) * 0xd6e8feb86659fd93;
  return bits ^ bits >> 32;
}

// In half turns. The reduction is done on integers, so it is as exact at the last element as at the first.
__device__ inline double phase(u64 length, u64 seed, u64 index, bool is_spectrum) {
  if (length == 1) return 0;
  const u64 b = 2 * __umul64hi(seed, length) + length % 2;
  if (!is_spectrum) return double(index * (index + b) % (2 * length)) / length;
  const u64 offset = b > 2 * index ? b - 2 * index : 2 * index - b;
  return 0.25 - double(offset * offset % (8 * length)) / (4 * length);
}

__device__ inline u64 negated(u64 index, u64 length) { return index ? length - index : 0; }

// The spectrum is given without its factor of sqrt(N). Every second chirp is conjugated, so that it sweeps downward.
__device__ inline Complex value(const Side& side, u64 transform, const u64 (&at)[3], bool is_mirrored) {
  Complex sum = {0, 0};
  for (int chirp = 0; chirp < kChirps; ++chirp) {
    const bool is_conjugated = chirp % 2;
    u64 seed = mix(transform * kChirps + chirp);
    const double weight = is_conjugated ? 0.5 : 1.0;
    double half_turns = double(seed >> 40) / (1 << 23);
    for (int axis = 0; axis < 3; ++axis) {
      const bool is_negated = side.is_spectrum && is_mirrored != is_conjugated;
      const u64 length = side.lengths[axis];
      seed = mix(seed);
      half_turns += phase(length, seed, is_negated ? negated(at[axis], length) : at[axis], side.is_spectrum);
    }
    double sine, cosine;
    sincospi(half_turns, &sine, &cosine);
    sum = {sum.re + weight * cosine, sum.im + (is_conjugated ? -weight : weight) * sine};
  }
  return sum;
}

__device__ inline void put(void* data, const Side& side, u64 scalar, double number) {
  if (side.scalar_bytes == 2) static_cast<__half*>(data)[scalar] = __float2half(float(side.amplitude * number));
  if (side.scalar_bytes == 4) static_cast<float*>(data)[scalar] = float(side.amplitude * number);
  if (side.scalar_bytes == 8) static_cast<double*>(data)[scalar] = side.amplitude * number;
}

extern "C" __global__ void chirps(void* data, Side side) {
  const u64 threads = u64(gridDim.x) * blockDim.x;
  for (u64 element = u64(blockIdx.x) * blockDim.x + threadIdx.x; element < side.rows * side.pitch; element += threads) {
    const u64 row = element / side.pitch, plane = row / side.lengths[1], transform = plane / side.lengths[0];
    const u64 at[3] = {plane - transform * side.lengths[0], row - plane * side.lengths[1], element - row * side.pitch};
    Complex number = at[2] < side.row_length ? value(side, transform, at, false) : Complex{0, 0};
    if (side.is_spectrum && side.is_of_real_signal) {
      // The spectrum of a signal's real part is (X[k] + conj X[-k]) / 2.
      const Complex mirror = value(side, transform, at, true);
      number = {(number.re + mirror.re) / 2, (number.im - mirror.im) / 2};
    }
    put(data, side, element * side.element_step, number.re);
    if (!side.has_real_elements) put(data, side, element * side.element_step + side.imaginary_step, number.im);
  }
}
