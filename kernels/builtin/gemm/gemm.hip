// C = A * B with f32 sums. A block takes one tile of one matrix of the batch, and with split_k, one part of K.
#include "epilogue.h"
#include "main_loop.h"

struct TilePlace {
  unsigned matrix, row, column;
};

// Blocks go down `tile_group` rows of tiles before they go across, so those that run together share operands in cache.
__device__ inline TilePlace place_of_block(unsigned rows, unsigned columns) {
  const unsigned down = (rows + Rows::tile - 1) / Rows::tile, across = (columns + Columns::tile - 1) / Columns::tile;
  const unsigned tile = blockIdx.x % (down * across);
  const unsigned first_row = tile / across / tile_group * tile_group, in_group = tile - first_row * across;
  const unsigned height = min(down - first_row, tile_group);
  return {blockIdx.x / (down * across), (first_row + in_group % height) * Rows::tile,
          in_group / height * Columns::tile};
}

// Parts are whole tiles, as even as they can be. Some are empty if K is short.
__device__ inline unsigned first_k_of_part(unsigned part, unsigned k) {
  const unsigned tiles = (k + tile_k - 1) / tile_k;
  return min((tiles / split_k * part + min(part, tiles % split_k)) * tile_k, k);
}

// `result` is C, or with split_k, a whole batch of partial sums for each part. Without the bound of one block,
// NVIDIA's assembler answers a tile that spills by cutting its registers to 32.
extern "C" __global__ void __launch_bounds__(threads, 1)
    gemm(const Input* __restrict__ a, const Input* __restrict__ b, Result* __restrict__ result, unsigned m, unsigned n,
         unsigned k, unsigned batch) {
  extern __shared__ Chunk lds[];
#if defined(HIPSWEEP_EMULATE_WMMA)
  if (threadIdx.x >= threads) return;  // The block was sized for 64-lane waves.
#endif

  const unsigned rows = swaps_operands ? n : m, columns = swaps_operands ? m : n;
  const TilePlace place = place_of_block(rows, columns);
  const unsigned part = split_k == 1 ? 0 : blockIdx.y;
  const unsigned first_k = first_k_of_part(part, k), depth = first_k_of_part(part + 1, k) - first_k;
  const Input* const left_matrix = (swaps_operands ? b : a) + size_t(place.matrix) * rows * k;
  const Input* const right_matrix = (swaps_operands ? a : b) + size_t(place.matrix) * columns * k;
  const auto left = Operand<Rows>::of(left_matrix, rows, k, place.row, first_k);
  const auto right = Operand<Columns>::of(right_matrix, columns, k, place.column, first_k);

  Wave wave;
  LdsBuffer* const buffers = reinterpret_cast<LdsBuffer*>(lds);
  const unsigned whole_tiles = tiles_for_pipeline(left, right, depth);
  if (whole_tiles > 0) add_whole_tiles(wave, left, right, whole_tiles, buffers);
  add_ragged_tiles(wave, left, right, whole_tiles * tile_k, depth, buffers[0]);

  const size_t first_row = (size_t(part) * batch + place.matrix) * rows + place.row;
  const ResultTile tile{result + first_row * columns + place.column, left.lines, right.lines, columns};
  store_sums(wave, tile, reinterpret_cast<Result*>(lds));
}

#if SPLIT_K > 1
// A second launch rather than atomics: the order is fixed, and C is rounded once.
extern "C" __global__ void add_parts(const float* __restrict__ parts, Output* __restrict__ c, unsigned m, unsigned n,
                                     unsigned batch) {
  const size_t elements = size_t(batch) * m * n;
  for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < elements; i += size_t(gridDim.x) * blockDim.x) {
    float sum = 0;
#pragma unroll 16
    for (unsigned part = 0; part < split_k; ++part) sum += parts[part * elements + i];
    c[i] = Output(sum);
  }
}
#endif
