// Writes a block's sums to global memory.
#pragma once

#include "wave.h"

constexpr unsigned result_chunk = widest_access_bytes / sizeof(Result);
constexpr unsigned result_run = Atom::run < result_chunk ? Atom::run : result_chunk;

// The part of the result that a block owns.
struct ResultTile {
  Result* start;
  unsigned rows, columns;  // Fewer than the tile's at a ragged edge.
  unsigned pitch;

  // With IsAligned, the pitch is a multiple of Count, so a pack is wholly inside or wholly outside.
  template <bool IsAligned, unsigned Count>
  __device__ __forceinline__ void store(unsigned row, unsigned column, const Pack<Result, Count>& pack) const {
    const size_t first = size_t(row) * pitch + column;
    if constexpr (IsAligned) {
      // Indexed by packs: given an element's address, NVIDIA's compiler splits the store into words.
      if (row < rows && column < columns) pack.store(reinterpret_cast<Pack<Result, Count>*>(start) + first / Count);
    } else {
#pragma unroll
      for (unsigned i = 0; i < Count; ++i) {
        if (row < rows && column + i < columns) start[first + i] = pack.values[i];
      }
    }
  }
};

using Run = Pack<Result, result_run>;

// Calls `take(in_atom, atom, run)` for each of a lane's runs in one turn of wave tiles. The two places add up to the
// run's place in that turn.
template <class Take>
__device__ __forceinline__ void for_each_run(const Wave& wave, unsigned turn, Take take) {
#pragma unroll
  for (unsigned i = 0; i < Atoms<Rows>::per_wave_tile; ++i) {
#pragma unroll
    for (unsigned j = 0; j < Atoms<Columns>::count; ++j) {
      const Atom::Sums& sums = wave.sums[turn * Atoms<Rows>::per_wave_tile + i][j];
#pragma unroll
      for (unsigned first = 0; first < Atom::sum_count; first += result_run) {
        Run run;
#pragma unroll
        for (unsigned e = 0; e < result_run; ++e) run.values[e] = Result(sums[first + e]);
        take(Place{wave.first_row + Atom::row(wave.lane, first), wave.first_column + Atom::column(wave.lane, first)},
             Place{Atoms<Rows>::first_line(i), Atoms<Columns>::first_line(j)}, run);
      }
    }
  }
}

template <bool IsAligned>
__device__ __forceinline__ void store_directly(const Wave& wave, const ResultTile& tile) {
#pragma unroll
  for (unsigned turn = 0; turn < Atoms<Rows>::turns; ++turn) {
    for_each_run(wave, turn, [&](Place in_atom, Place atom, const Run& run) {
      tile.store<IsAligned>(turn * Atoms<Rows>::turn_lines + atom.row + in_atom.row, atom.column + in_atom.column, run);
    });
  }
}

using ShuffleLayout = Swizzled<Result, Columns::tile>;

// Neighbouring threads store neighbouring packs of a turn's rows.
template <unsigned Count>
__device__ __forceinline__ void store_from_lds(Result* lds, unsigned turn, const ResultTile& tile) {
  [[maybe_unused]] constexpr unsigned unrolled = Count == 1 ? 1 : 4;
#pragma unroll unrolled
  for (unsigned first = 0; first < Atoms<Rows>::turn_lines * Columns::tile; first += threads * Count) {
    const unsigned element = first + threadIdx.x * Count;
    const unsigned row = element / Columns::tile, column = element % Columns::tile;
    if (row >= Atoms<Rows>::turn_lines) continue;
    const auto pack = Pack<Result, Count>::load(ShuffleLayout::at(lds, {row, column}));
    tile.store<true>(turn * Atoms<Rows>::turn_lines + row, column, pack);
  }
}

// A turn at a time, since a whole tile of results can be larger than the LDS.
__device__ __forceinline__ void store_through_lds(const Wave& wave, const ResultTile& tile, Result* lds) {
#pragma unroll
  for (unsigned turn = 0; turn < Atoms<Rows>::turns; ++turn) {
    __syncthreads();
    for_each_run(wave, turn,
                 [&](Place in_atom, Place atom, const Run& run) { run.store(ShuffleLayout::at(lds, in_atom, atom)); });
    __syncthreads();
    if (tile.pitch % result_chunk == 0) {
      store_from_lds<result_chunk>(lds, turn, tile);
    } else {
      store_from_lds<1>(lds, turn, tile);
    }
  }
}

__device__ __forceinline__ void store_sums(const Wave& wave, const ResultTile& tile, Result* lds) {
  if constexpr (epilogue == Epilogue::cshuffle) {
    store_through_lds(wave, tile, lds);
  } else if (tile.pitch % result_run == 0) {
    store_directly<true>(wave, tile);
  } else {
    store_directly<false>(wave, tile);
  }
}
