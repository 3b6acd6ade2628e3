// How tiles lie in shared memory (LDS).
#pragma once

#include "config.h"

struct Place {
  unsigned row, column;
};

// A row-major matrix whose 16-byte chunks are permuted within each row, so that eight rows of a column lie in
// different banks. Padding would do that too, but the largest tiles fill the LDS exactly.
template <class T, unsigned Width>
struct Swizzled {
  static constexpr unsigned chunk = widest_access_bytes / sizeof(T), row_chunks = Width / chunk;
  // The pattern repeats after this many rows and columns.
  static constexpr unsigned period_rows = 8, period_chunks = power_of_two_in(row_chunks, period_rows);
  static constexpr unsigned period_columns = period_chunks * chunk;

  // The element at the sum of two places. The whole periods of `fixed`, which an unrolled loop makes constant, are
  // added last: they become the instruction's offset, and many accesses share one register.
  __device__ __forceinline__ static T* at(T* start, Place varying, Place fixed = {}) {
    const Place rest{fixed.row % period_rows, fixed.column % period_columns};
    const unsigned row = varying.row + rest.row, column = varying.column + rest.column;
    const unsigned flipped_chunks = row % period_rows / (period_rows / period_chunks);
    const unsigned bytes = (row * Width + column) * unsigned(sizeof(T)) ^ flipped_chunks * widest_access_bytes;
    T* const shared_part = reinterpret_cast<T*>(reinterpret_cast<char*>(start) + bytes);
    return shared_part + ((fixed.row - rest.row) * Width + fixed.column - rest.column);
  }
};

// An operand's tile keeps the orientation that it has in global memory, so that copies move whole chunks.
template <class Side>
struct OperandTile {
  static constexpr unsigned elements = Side::tile * tile_k;
  static constexpr unsigned width = Side::is_k_contiguous ? tile_k : Side::tile;
  using Layout = Swizzled<Input, width>;

  __device__ static Place place(unsigned line, unsigned k) {
    return Side::is_k_contiguous ? Place{line, k} : Place{k, line};
  }
};

// What one atom sees of a tile.
template <class Side>
struct AtomView {
  using Tile = OperandTile<Side>;
  static constexpr bool is_k_contiguous = Side::is_k_contiguous;

  Input* tile;
  unsigned wave_line, atom_line, first_k;

  __device__ __forceinline__ const Input* at(unsigned line, unsigned k) const {
    return Tile::Layout::at(tile, Tile::place(wave_line + line, k), Tile::place(atom_line, first_k));
  }
};

// One K tile of both operands.
struct LdsBuffer {
  Input left[OperandTile<Rows>::elements], right[OperandTile<Columns>::elements];
};
