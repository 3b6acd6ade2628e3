// The loops along K.
#pragma once

#include "pipeline.h"
#include "wave.h"

// Steps of plain multiply-adds are many and long, and unrolling them all would take seconds to compile.
constexpr unsigned unrolled_steps = Atom::uses_matrix_cores ? steps_per_tile : 2;

// The main loop has no way out between slots: with one, AMD's compiler waits for every load in flight.
__device__ inline unsigned tiles_for_pipeline(const Operand<Rows>& left, const Operand<Columns>& right,
                                              unsigned depth) {
  if (!left.can_stream() || !right.can_stream()) return 0;
  return depth / tile_k / TilePipeline::slots * TilePipeline::slots;
}

// A 16-byte read of LDS takes all of a chunk along K. Across K, each element is a read of its own.
template <class Side, class Share>
constexpr unsigned lds_reads =
    Atoms<Side>::count *
    (Side::is_k_contiguous ? (sizeof(Share) + sizeof(Chunk) - 1) / sizeof(Chunk) : sizeof(Share) / sizeof(Input));

// Orders one step's instructions. The next tile's global loads go with the first step.
__device__ __forceinline__ void interleave_step([[maybe_unused]] unsigned step) {
#if defined(HIPSWEEP_INTERLEAVES)
  constexpr unsigned mfmas = Atoms<Rows>::count * Atoms<Columns>::count * Atom::parts;
  constexpr unsigned reads = lds_reads<Rows, Atom::Left> + lds_reads<Columns, Atom::Right>;
  if (step == 0) {
    mma::interleave<mfmas, reads, ChunkStream<Rows>::count + ChunkStream<Columns>::count>();
  } else {
    mma::interleave<mfmas, reads, 0>();
  }
  mma::keep_reads_ahead();
#endif
}

__device__ __forceinline__ void add_whole_tiles(Wave& wave, const Operand<Rows>& left, const Operand<Columns>& right,
                                                unsigned tiles, LdsBuffer* buffers) {
  TilePipeline feed(left, right, tiles, buffers);
  // `intrawave` multiplies one step behind its reads, across barriers too. The first multiply is of zeros.
  [[maybe_unused]] Step behind = {};
#pragma unroll 1
  for (unsigned first = 0; first < tiles; first += TilePipeline::slots) {
#pragma unroll
    for (unsigned slot = 0; slot < TilePipeline::slots; ++slot) {
      LdsBuffer& buffer = feed.next_tile(slot);
#pragma unroll unrolled_steps
      for (unsigned step = 0; step < steps_per_tile; ++step) {
        const Step operands = wave.read(buffer, step);
        feed.after_read(step);
        if constexpr (scheduler == Scheduler::intrawave) {
          // With 32 lanes, two whole steps may not fit the registers, so the compiler decides.
          if constexpr (mma::wave_size == 64 && !interleaves) mma::keep_reads_ahead();
          wave.multiply(behind);
          if constexpr (interleaves) interleave_step(step);
          behind = operands;
        } else {
          __syncthreads();
          mma::set_priority<true>();
          wave.multiply(operands);
          mma::set_priority<false>();
        }
      }
    }
  }
  if constexpr (scheduler == Scheduler::intrawave) wave.multiply(behind);
}

// For what the pipeline leaves: the end of K, or all of it if an operand's rows are not aligned.
__device__ __forceinline__ void add_ragged_tiles(Wave& wave, const Operand<Rows>& left, const Operand<Columns>& right,
                                                 unsigned first_k, unsigned end_k, LdsBuffer& buffer) {
#pragma unroll 1
  for (unsigned k = first_k; k < end_k; k += tile_k) {
    const unsigned depth = min(end_k - k, tile_k);
    __syncthreads();
    left.copy_padded(buffer.left, k, depth);
    right.copy_padded(buffer.right, k, depth);
    __syncthreads();
#pragma unroll 1
    for (unsigned step = 0; step * Atom::depth < depth; ++step) wave.multiply(wave.read(buffer, step));
  }
}
