// Each row's sum and mean of squares, in one pass. A row is the input's last two dimensions; m counts rows, and n
// runs along them. A block takes TILE_M rows, and with MULTIBLOCK, shares them with the other blocks along the grid's
// y.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
#include <hipsweep_pack.h>

#if defined(__GFX9__) || defined(HIPSWEEP_CPU)
constexpr unsigned wave_size = 64;
#else
constexpr unsigned wave_size = 32;
#endif

// Along one axis, waves take warp tiles in turn, and a wave's lanes take the thread tiles of each in turn.
template <unsigned Tile, unsigned Waves, unsigned WarpTile, unsigned ThreadTile, unsigned FreeLanes>
struct Axis {
  static constexpr unsigned lanes = power_of_two_in(WarpTile / ThreadTile, FreeLanes);
  static constexpr unsigned lane_turns = WarpTile / ThreadTile / lanes;
  static constexpr unsigned thread_tiles = Tile / (Waves * WarpTile) * lane_turns;

  __device__ static unsigned start_of(unsigned thread_tile, unsigned wave, unsigned lane) {
    return (thread_tile / lane_turns * Waves + wave) * WarpTile +
           (thread_tile % lane_turns * lanes + lane) * ThreadTile;
  }
};

// Lanes go along a row first, so that their loads are contiguous. A small warp tile leaves some without work.
using AlongRow = Axis<TILE_N, WARP_PER_BLOCK_N, WARP_TILE_N, THREAD_TILE_N, wave_size>;
using DownRows = Axis<TILE_M, WARP_PER_BLOCK_M, WARP_TILE_M, THREAD_TILE_M, wave_size / AlongRow::lanes>;

constexpr unsigned threads = WARP_PER_BLOCK_M * WARP_PER_BLOCK_N * wave_size;
constexpr unsigned rows_per_lane = DownRows::thread_tiles * THREAD_TILE_M;

struct Totals {
  float sum, squares;

  __device__ void operator+=(Totals other) {
    sum += other.sum;
    squares += other.squares;
  }
};

struct Lane {
  const unsigned wave_m = threadIdx.x / wave_size / WARP_PER_BLOCK_N;
  const unsigned wave_n = threadIdx.x / wave_size % WARP_PER_BLOCK_N;
  const unsigned m = threadIdx.x % wave_size / AlongRow::lanes, n = threadIdx.x % AlongRow::lanes;

  __device__ bool has_work() const { return m < DownRows::lanes; }
  __device__ unsigned row(unsigned i) const {
    return DownRows::start_of(i / THREAD_TILE_M, wave_m, m) + i % THREAD_TILE_M;
  }
  __device__ unsigned column(unsigned j) const { return AlongRow::start_of(j, wave_n, n); }
};

// Loads all of a lane's share of a tile before it uses any. Only a row's last tile is not whole, and has to check.
template <bool IsWhole>
__device__ __forceinline__ void add_tile(Totals (&totals)[rows_per_lane], const INPUT* const (&rows)[rows_per_lane],
                                         const Lane& lane, size_t first, size_t length) {
  using Run = Pack<INPUT, THREAD_TILE_N>;
  Run runs[rows_per_lane][AlongRow::thread_tiles];
#pragma unroll
  for (unsigned i = 0; i < rows_per_lane; ++i) {
#pragma unroll
    for (unsigned j = 0; j < AlongRow::thread_tiles; ++j) {
      const size_t column = first + lane.column(j);
      runs[i][j] = Run::load(rows[i] + (IsWhole || column < length ? column : 0));
    }
  }
#pragma unroll
  for (unsigned i = 0; i < rows_per_lane; ++i) {
    Totals of_tile = {};  // Summed apart, so that a long row's total takes fewer roundings.
#pragma unroll
    for (unsigned j = 0; j < AlongRow::thread_tiles; ++j) {
      const bool is_inside = IsWhole || first + lane.column(j) < length;
#pragma unroll
      for (unsigned e = 0; e < THREAD_TILE_N; ++e) {
        const float value = is_inside ? float(runs[i][j].values[e]) : 0.0f;
        of_tile += {value, value * value};
      }
    }
    totals[i] += of_tile;
  }
}

__device__ __forceinline__ Totals over_lanes_of_row(Totals totals) {
#pragma unroll
  for (unsigned distance = AlongRow::lanes / 2; distance > 0; distance /= 2) {
    const float sum = __shfl_xor(totals.sum, distance);
    totals += {sum, __shfl_xor(totals.squares, distance)};
  }
  return totals;
}

__device__ inline void deliver(OUTPUT* to, float value) {
#if MULTIBLOCK
  atomicAdd(to, value);
#else
  *to = OUTPUT(value);
#endif
}

extern "C" __global__ void __launch_bounds__(threads)
    reduce(const INPUT* __restrict__ in, OUTPUT* __restrict__ sums, OUTPUT* __restrict__ mean_squares, size_t row_count,
           size_t length) {
  const Lane lane;
  const size_t first_row = size_t(blockIdx.x) * TILE_M;
  const unsigned own_rows = row_count - first_row < TILE_M ? row_count - first_row : TILE_M;

  Totals totals[rows_per_lane] = {};
  if (lane.has_work()) {
    // Past the last row it reads that one again, which spares the loop a check.
    const INPUT* rows[rows_per_lane];
#pragma unroll
    for (unsigned i = 0; i < rows_per_lane; ++i) rows[i] = in + (first_row + min(lane.row(i), own_rows - 1)) * length;
    const size_t stride = size_t(MULTIBLOCK ? gridDim.y : 1) * TILE_N;
    size_t first = MULTIBLOCK ? size_t(blockIdx.y) * TILE_N : 0;
#pragma unroll 1
    for (; first + TILE_N <= length; first += stride) add_tile<true>(totals, rows, lane, first, length);
    if (first < length) add_tile<false>(totals, rows, lane, first, length);
  }

  __shared__ Totals of_waves[WARP_PER_BLOCK_N][TILE_M];
#pragma unroll
  for (unsigned i = 0; i < rows_per_lane; ++i) {
    const Totals of_wave = over_lanes_of_row(totals[i]);
    if (lane.has_work() && lane.n == 0) of_waves[lane.wave_n][lane.row(i)] = of_wave;
  }
  __syncthreads();
  for (unsigned row = threadIdx.x; row < own_rows; row += threads) {
    Totals of_block = {};
#pragma unroll
    for (unsigned wave = 0; wave < WARP_PER_BLOCK_N; ++wave) of_block += of_waves[wave][row];
    deliver(sums + first_row + row, of_block.sum);
    deliver(mean_squares + first_row + row, of_block.squares / float(length));
  }
}
