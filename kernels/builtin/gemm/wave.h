// A wave's share of the block's tile: its sums, and the operands of one step along K.
#pragma once

#include "lds.h"

constexpr unsigned steps_per_tile = tile_k / Atom::depth;

// The waves take wave tiles in turn, as many times as the block's tile needs. A wave tile is one or more atoms.
template <class Side>
struct Atoms {
  static constexpr unsigned per_wave_tile = Side::wave_tile / Atom::size;
  static constexpr unsigned turn_lines = Side::waves * Side::wave_tile, turns = Side::tile / turn_lines;
  static constexpr unsigned count = turns * per_wave_tile;

  // From the wave's own first line.
  __device__ static unsigned first_line(unsigned atom) {
    return atom / per_wave_tile * turn_lines + atom % per_wave_tile * Atom::size;
  }
};

struct Step {
  Atom::Left left[Atoms<Rows>::count];
  Atom::Right right[Atoms<Columns>::count];
};

struct Wave {
  const unsigned lane = threadIdx.x % mma::wave_size;
  const unsigned first_row = threadIdx.x / mma::wave_size / Columns::waves * Rows::wave_tile;
  const unsigned first_column = threadIdx.x / mma::wave_size % Columns::waves * Columns::wave_tile;
  Atom::Sums sums[Atoms<Rows>::count][Atoms<Columns>::count] = {};

  __device__ __forceinline__ Step read(LdsBuffer& buffer, unsigned step) const {
    const unsigned k = step * Atom::depth;
    Step operands;
#pragma unroll
    for (unsigned i = 0; i < Atoms<Rows>::count; ++i) {
      const AtomView<Rows> view{buffer.left, first_row, Atoms<Rows>::first_line(i), k};
      operands.left[i] = Atom::read_left(view, lane);
    }
#pragma unroll
    for (unsigned j = 0; j < Atoms<Columns>::count; ++j) {
      const AtomView<Columns> view{buffer.right, first_column, Atoms<Columns>::first_line(j), k};
      operands.right[j] = Atom::read_right(view, lane);
    }
    return operands;
  }

  // Goes down the rows and back up, so each instruction shares an operand with the last, and seldom its sums.
  __device__ __forceinline__ void multiply(const Step& operands) {
#pragma unroll
    for (unsigned pass = 0; pass < Atoms<Columns>::count * Atom::parts; ++pass) {
      const unsigned j = pass / Atom::parts;
#pragma unroll
      for (unsigned nth = 0; nth < Atoms<Rows>::count; ++nth) {
        const unsigned i = pass % 2 == 0 ? nth : Atoms<Rows>::count - 1 - nth;
        Atom::multiply(sums[i][j], operands.left[i], operands.right[j], pass % Atom::parts);
      }
    }
  }
};
