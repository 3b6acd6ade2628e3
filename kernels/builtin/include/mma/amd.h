// What MFMA and WMMA have in common: a lane holds some of the K of one line of each operand.
#pragma once

#include "read.h"

#if defined(HIPSWEEP_CPU)
#include "emulation.h"
#else
namespace mma {
template <class T, unsigned Count>
using Vector = T __attribute__((ext_vector_type(Count)));
using HalfBits = _Float16;
}  // namespace mma
#endif

namespace mma {

// Instruction has the builtin as `issue`, its `size`, its operands' `Bits`, how many of them are `in_lane`, the
// number of `k_groups` of lanes that divide K between them, and where a lane's results lie: `result_row` and `run`.
template <class Instruction, unsigned Depth>
struct AmdAtom {
  using Bits = typename Instruction::Bits;
  static constexpr bool uses_matrix_cores = true;
  static constexpr unsigned size = Instruction::size, depth = Depth;
  static constexpr unsigned run = Instruction::run, sum_count = size * size / wave_size;
  static constexpr unsigned share = depth / Instruction::k_groups, parts = share / Instruction::in_lane;
  static_assert(parts > 0, "the wave tile is shallower than the matrix instruction");

  struct Operand {
    Vector<Bits, Instruction::in_lane> of_part[parts];
  };
  using Left = Operand;
  using Right = Operand;
  using Sums = Vector<float, sum_count>;

  // The instructions give a lane neighbours in a column. Swapping the operands makes those neighbours in a row.
  __device__ static unsigned row(unsigned lane, unsigned) { return lane % size; }
  __device__ static unsigned column(unsigned lane, unsigned i) { return Instruction::result_row(lane, i); }

  __device__ __forceinline__ static void multiply(Sums& sums, const Left& left, const Right& right, unsigned part) {
    sums = Instruction::issue(right.of_part[part], left.of_part[part], sums);
  }

  // Any order of K gives the product if both operands have it, so a lane takes its whole share in one wide read.
  template <class View>
  __device__ __forceinline__ static Left read_left(const View& view, unsigned lane) {
    const auto all = read_along_k<Bits, share>(view, lane % size, lane / size % Instruction::k_groups * share);
    Operand operand;
#pragma unroll
    for (unsigned i = 0; i < share; ++i) {
      operand.of_part[i / Instruction::in_lane][i % Instruction::in_lane] = all.values[i];
    }
    return operand;
  }

  template <class View>
  __device__ __forceinline__ static Right read_right(const View& view, unsigned lane) {
    return read_left(view, lane);
  }
};

}  // namespace mma
