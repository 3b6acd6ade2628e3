// Reads a block's share of an operand from global memory.
#pragma once

#include "lds.h"

// The lines of an operand that one block multiplies, from the first K that it takes.
template <class Side>
struct Operand {
  using Tile = OperandTile<Side>;
  using Layout = typename Tile::Layout;

  const Input* start;
  unsigned lines;  // Fewer than the tile's at a ragged edge.
  unsigned pitch;  // Elements from one row of memory to the next.

  __device__ static Operand of(const Input* matrix, unsigned all_lines, unsigned all_k, unsigned line, unsigned k) {
    Operand operand{matrix, min(all_lines - line, Side::tile), Side::is_k_contiguous ? all_k : all_lines};
    operand.start += operand.offset(line, k);
    return operand;
  }

  __device__ size_t offset(unsigned line, unsigned k) const {
    return Side::is_k_contiguous ? size_t(line) * pitch + k : size_t(k) * pitch + line;
  }

  __device__ bool is_aligned() const { return pitch % Layout::chunk == 0; }

  // A ChunkStream keeps 32-bit offsets from its tile's start.
  __device__ bool can_stream() const { return is_aligned() && offset(lines, tile_k) * sizeof(Input) <= ~0u; }

  // Copies a tile of any alignment and depth, and fills the rest of its K with zeros.
  __device__ __forceinline__ void copy_padded(Input* tile, unsigned first_k, unsigned depth) const {
    if (is_aligned()) {
      copy_pieces<Chunk, 4>(tile, first_k, depth);
    } else {
      // More in flight would cost a small tile registers, and so occupancy, on every shape.
      copy_pieces<Input, (Rows::tile * Columns::tile < 64 * threads ? 4 : 8)>(tile, first_k, depth);
    }
  }

  template <class Piece, unsigned InFlight>
  __device__ __forceinline__ void copy_pieces(Input* tile, unsigned first_k, unsigned depth) const {
    constexpr unsigned width = sizeof(Piece) / sizeof(Input), stride = threads * width;
    const unsigned last_line = lines - (Side::is_k_contiguous ? 1 : width);
#pragma unroll 1
    for (unsigned first = threadIdx.x * width; first < Tile::elements; first += InFlight * stride) {
      Piece pieces[InFlight];
#pragma unroll
      for (unsigned i = 0; i < InFlight; ++i) {
        const unsigned row = (first + i * stride) / Tile::width, column = (first + i * stride) % Tile::width;
        const unsigned line = Side::is_k_contiguous ? row : column, k = Side::is_k_contiguous ? column : row;
        // A load that always happens can be in flight with the others.
        pieces[i] =
            *reinterpret_cast<const Piece*>(start + offset(min(line, last_line), first_k + (k < depth ? k : 0)));
        if (k >= depth) pieces[i] = Piece{};
      }
#pragma unroll
      for (unsigned i = 0; i < InFlight; ++i) {
        const unsigned element = first + i * stride;
        if (Tile::elements % (InFlight * stride) == 0 || element < Tile::elements) {
          *reinterpret_cast<Piece*>(Layout::at(tile, {element / Tile::width, element % Tile::width})) = pieces[i];
        }
      }
    }
  }
};

// One thread's chunks of an operand's whole K tiles, a tile at a time.
//
// Past a ragged edge it reads the last line again. That only affects sums which are never stored, and it leaves the
// main loop with no bounds to check.
template <class Side>
class ChunkStream {
  using Layout = typename OperandTile<Side>::Layout;
  static constexpr unsigned tile_chunks = OperandTile<Side>::elements / Layout::chunk;

 public:
  static constexpr unsigned count = (tile_chunks + threads - 1) / threads;

  __device__ __forceinline__ explicit ChunkStream(const Operand<Side>& operand)
      : tile_(reinterpret_cast<const char*>(operand.start)), tile_bytes_(operand.offset(0, tile_k) * sizeof(Input)) {
#pragma unroll
    for (unsigned i = 0; i < count; ++i) {
      const unsigned chunk = (i * threads + threadIdx.x) % tile_chunks;
      const unsigned row = chunk / Layout::row_chunks, column = chunk % Layout::row_chunks * Layout::chunk;
      const unsigned element = Side::is_k_contiguous ? min(row, operand.lines - 1) * operand.pitch + column
                                                     : row * operand.pitch + min(column, operand.lines - Layout::chunk);
      byte_offsets_[i] = element * sizeof(Input);
    }
  }

  // A small tile has no chunk for some threads. Their `source` is still safe to read.
  __device__ static bool has(unsigned i) {
    return (i + 1) * threads <= tile_chunks || i * threads + threadIdx.x < tile_chunks;
  }

  __device__ const void* source(unsigned i) const { return tile_ + byte_offsets_[i]; }

  __device__ static Input* destination(Input* tile, unsigned i) {
    const unsigned chunk = i * threads % Layout::row_chunks + threadIdx.x;
    return Layout::at(tile, {chunk / Layout::row_chunks, chunk % Layout::row_chunks * Layout::chunk},
                      {i * threads / Layout::row_chunks, 0});
  }

  __device__ void advance_if(bool condition) { tile_ += condition ? tile_bytes_ : 0; }

 private:
  const char* tile_;
  unsigned tile_bytes_, byte_offsets_[count];
};
