// The product by plain multiply-adds, for types and devices without matrix cores. fp32 stays fp32, never tf32.
#pragma once

#include "read.h"

namespace mma {

template <class T, unsigned WaveRows, unsigned WaveColumns, unsigned WaveDepth, class = void>
struct Atom {
  static constexpr bool uses_matrix_cores = false;
  // Lanes cannot share operands here, so a whole WaveDepth of them would not fit the registers.
  static constexpr unsigned size = 16, depth = WaveDepth / 8, parts = depth;
  static constexpr unsigned run = 4, sum_count = size * size / wave_size;
  static constexpr unsigned lanes_across = size / run, lanes_down = wave_size / lanes_across;

  template <unsigned Lines>
  struct Operand {
    Pack<T, depth> lines[Lines];
  };
  using Left = Operand<sum_count / run>;
  using Right = Operand<run>;
  using Sums = float[sum_count];

  __device__ static unsigned row(unsigned lane, unsigned i) { return i / run * lanes_down + lane / lanes_across; }
  __device__ static unsigned column(unsigned lane, unsigned i) { return lane % lanes_across * run + i % run; }

  template <class View>
  __device__ __forceinline__ static Left read_left(const View& view, unsigned lane) {
    Left left;
#pragma unroll
    for (unsigned i = 0; i < sum_count / run; ++i) left.lines[i] = read_along_k<T, depth>(view, row(lane, i * run), 0);
    return left;
  }

  template <class View>
  __device__ __forceinline__ static Right read_right(const View& view, unsigned lane) {
    Right right;
#pragma unroll
    for (unsigned i = 0; i < run; ++i) right.lines[i] = read_along_k<T, depth>(view, column(lane, i), 0);
    return right;
  }

  __device__ __forceinline__ static void multiply(Sums& sums, const Left& left, const Right& right, unsigned part) {
#pragma unroll
    for (unsigned i = 0; i < sum_count; ++i) {
      sums[i] += float(left.lines[i / run].values[part]) * float(right.lines[i % run].values[part]);
    }
  }
};

}  // namespace mma
