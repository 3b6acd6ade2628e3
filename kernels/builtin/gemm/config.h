// The manifest's defines, as types and constants.
#pragma once

#include <hipsweep_mma.h>
#include <hipsweep_pack.h>
#include <type_traits>

using Input = INPUT;
using Output = OUTPUT;

enum class Pipeline { mem, compv3, compv4 };
enum class Scheduler { intrawave, interwave };
enum class Epilogue { direct, cshuffle };

constexpr Pipeline pipeline = Pipeline::PIPELINE;
constexpr Scheduler scheduler = Scheduler::SCHEDULER;
constexpr Epilogue epilogue = Epilogue::EPILOGUE;
constexpr unsigned tile_k = TILE_K, split_k = SPLIT_K, tile_group = TILE_GROUP;
constexpr unsigned lds_buffers = pipeline == Pipeline::compv4 ? STAGES : 1;
constexpr unsigned threads = WAVES_M * WAVES_N * mma::wave_size;

// How one operand is divided. Its lines are the rows of A, or the columns of B.
template <unsigned Tile, unsigned Waves, unsigned WaveTile, bool IsKContiguous>
struct Division {
  static constexpr unsigned tile = Tile, waves = Waves, wave_tile = WaveTile;
  static constexpr bool is_k_contiguous = IsKContiguous;
};
using DivisionOfA = Division<TILE_M, WAVES_M, WAVE_TILE_M, A_ROW_MAJOR>;
using DivisionOfB = Division<TILE_N, WAVES_N, WAVE_TILE_N, !B_ROW_MAJOR>;

// The result is always written by rows. A column-major C is the row-major product of B's columns and A's rows.
constexpr bool swaps_operands = !C_ROW_MAJOR;
using Rows = std::conditional_t<swaps_operands, DivisionOfB, DivisionOfA>;
using Columns = std::conditional_t<swaps_operands, DivisionOfA, DivisionOfB>;

using Atom = mma::Atom<Input, Rows::wave_tile, Columns::wave_tile, WAVE_TILE_K>;

#if defined(HIPSWEEP_INTERLEAVES)
constexpr bool interleaves = scheduler == Scheduler::intrawave && Atom::uses_matrix_cores;
#else
constexpr bool interleaves = false;
#endif

// The parts of a split K are added in f32.
using Result = std::conditional_t<split_k == 1, Output, float>;
