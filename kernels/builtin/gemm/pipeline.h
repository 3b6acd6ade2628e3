// The pipelines, which bring whole K tiles from global memory to LDS ahead of their use. Each has:
//
//   slots             the main loop is unrolled this many times, so that each tile in flight has its own registers
//   next_tile(slot)   waits for a tile and returns it; the block must have finished reading the last one
//   after_read(step)  is told each time that the wave has read a step of that tile
#pragma once

#include "operand.h"
#include "wave.h"

// Tiles wait in registers, and are written to LDS when their turn comes.
class RegisterPipeline {
  // `mem` keeps 32 KiB in flight, within what the registers can bear.
  static constexpr unsigned tiles_in_32_kib = (32 * 1024 + sizeof(LdsBuffer) - 1) / sizeof(LdsBuffer);
  static constexpr unsigned mem_slots = tiles_in_32_kib < 2 ? 2 : tiles_in_32_kib > 4 ? 4 : tiles_in_32_kib;

 public:
  static constexpr unsigned slots = pipeline == Pipeline::mem ? mem_slots : 1;

  __device__ __forceinline__ RegisterPipeline(const Operand<Rows>& left, const Operand<Columns>& right, unsigned tiles,
                                              LdsBuffer* buffers)
      : left_(left), right_(right), buffers_(buffers), unloaded_(tiles) {
#pragma unroll
    for (unsigned slot = 0; slot < slots; ++slot) load(slot);
  }

  __device__ __forceinline__ LdsBuffer& next_tile(unsigned slot) {
    LdsBuffer& buffer = buffers_[turn_];
    turn_ = turn_ + 1 == lds_buffers ? 0 : turn_ + 1;
    if constexpr (lds_buffers == 1) __syncthreads();
    left_.store(slot, buffer.left);
    right_.store(slot, buffer.right);
    __syncthreads();
    load(slot);  // After the barrier, which on RDNA waits for every load.
    return buffer;
  }

  __device__ void after_read(unsigned) {}

 private:
  template <class Side>
  struct Staging {
    using Stream = ChunkStream<Side>;
    Stream stream;
    Chunk chunks[slots][Stream::count];

    __device__ __forceinline__ explicit Staging(const Operand<Side>& operand) : stream(operand) {}

    __device__ __forceinline__ void load(unsigned slot, bool has_more) {
#pragma unroll
      for (unsigned i = 0; i < Stream::count; ++i) chunks[slot][i] = *static_cast<const Chunk*>(stream.source(i));
      stream.advance_if(has_more);
    }

    __device__ __forceinline__ void store(unsigned slot, Input* tile) const {
#pragma unroll
      for (unsigned i = 0; i < Stream::count; ++i) {
        if (Stream::has(i)) *reinterpret_cast<Chunk*>(Stream::destination(tile, i)) = chunks[slot][i];
      }
    }
  };

  // Past the end it loads the last tile again. A branch would make AMD's compiler wait for every load in flight.
  __device__ __forceinline__ void load(unsigned slot) {
    --unloaded_;
    left_.load(slot, unloaded_ > 0);
    right_.load(slot, unloaded_ > 0);
    if constexpr (!interleaves) mma::keep_reads_ahead();
  }

  Staging<Rows> left_;
  Staging<Columns> right_;
  LdsBuffer* buffers_;
  int unloaded_;
  unsigned turn_ = 0;
};

#if defined(HIPSWEEP_ASYNC_COPY)
// Tiles go straight to a ring of LDS buffers. While one is multiplied, all the others are being filled.
class AsyncPipeline {
  static constexpr unsigned sums_per_lane = Rows::tile * Columns::tile / threads;
  // Copies hold up the LDS reads that follow them, so they start after a step's reads. With two buffers, or with few
  // sums, too little work is left to hide that delay. Of the steps, and of spreading over them, these were fastest on
  // an H100.
  static constexpr bool delays_copies = Atom::uses_matrix_cores && lds_buffers > 2 && sums_per_lane >= 128;
  static constexpr unsigned copying_step = steps_per_tile > 2 ? steps_per_tile - 1 : 0;

 public:
  static constexpr unsigned slots = 1;

  __device__ __forceinline__ AsyncPipeline(const Operand<Rows>& left, const Operand<Columns>& right, unsigned tiles,
                                           LdsBuffer* buffers)
      : left_(left), right_(right), buffers_(buffers), uncopied_(tiles) {
#pragma unroll
    for (unsigned buffer = 0; buffer + 1 < lds_buffers; ++buffer) start_filling();
  }

  __device__ __forceinline__ LdsBuffer& next_tile(unsigned) {
    mma::wait_for_copies<lds_buffers - 2>();
    __syncthreads();
    if constexpr (!delays_copies) start_filling();
    return take(turn_to_read_);
  }

  __device__ __forceinline__ void after_read(unsigned step) {
    if (delays_copies && step == copying_step) start_filling();
  }

 private:
  __device__ __forceinline__ LdsBuffer& take(unsigned& turn) const {
    LdsBuffer& buffer = buffers_[turn];
    turn = turn + 1 == lds_buffers ? 0 : turn + 1;
    return buffer;
  }

  // Past the end the groups are empty, which keeps the count that `next_tile` waits on.
  __device__ __forceinline__ void start_filling() {
    LdsBuffer& buffer = take(turn_to_fill_);
    start_copies(left_, buffer.left);
    start_copies(right_, buffer.right);
    mma::end_copy_group();
    --uncopied_;
  }

  template <class Stream>
  __device__ __forceinline__ void start_copies(Stream& stream, Input* tile) const {
#pragma unroll
    for (unsigned i = 0; i < Stream::count; ++i) {
      mma::start_copy_if(uncopied_ > 0 && Stream::has(i), Stream::destination(tile, i), stream.source(i));
    }
    stream.advance_if(true);
  }

  ChunkStream<Rows> left_;
  ChunkStream<Columns> right_;
  LdsBuffer* buffers_;
  int uncopied_;
  unsigned turn_to_read_ = 0, turn_to_fill_ = 0;
};

using TilePipeline = std::conditional_t<pipeline == Pipeline::compv4, AsyncPipeline, RegisterPipeline>;
#else
using TilePipeline = RegisterPipeline;
#endif
