// How the inspecting kernels walk their buffers, and add up what they find.
#pragma once

#include "formats.h"

struct Tally {
  u64 seen, flagged, noted;  // These are summed over threads.
  u64 worst, peak;           // The largest of each is kept.
  double sum;
};

// Copies of one buffer, each `stride` words after the last. The grid's y picks the copy.
struct Copies {
  Word* first;
  u64 stride;

  __device__ Word* mine() const { return first + blockIdx.y * stride; }
};

// A grid-stride loop. It is not unrolled, since every first sweep waits for these kernels to compile, and they are
// bound by memory anyway.
#define FOR_EACH(index, count)                                                                      \
  _Pragma("unroll 1") for (u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x; index < (count); \
                           index += u64(gridDim.x) * blockDim.x)

#ifdef HIPSWEEP_CPU
#define UNROLLED _Pragma("GCC unroll 32")
#else
#define UNROLLED _Pragma("unroll")
#endif

// Adds each thread's tally to `total`. Every thread of the block must call it, and the block's size must be a power of
// two, up to 256.
__device__ inline void add_to(Tally* total, Tally mine) {
  __shared__ Tally all[256];
  all[threadIdx.x] = mine;
  for (u32 half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x >= half) continue;
    const Tally other = all[threadIdx.x + half];
    mine = {mine.seen + other.seen,       mine.flagged + other.flagged, mine.noted + other.noted,
            max(mine.worst, other.worst), max(mine.peak, other.peak),   mine.sum + other.sum};
    all[threadIdx.x] = mine;
  }
  if (threadIdx.x != 0) return;
  atomicAdd(&total->seen, mine.seen);
  if (mine.flagged) atomicAdd(&total->flagged, mine.flagged);
  if (mine.noted) atomicAdd(&total->noted, mine.noted);
  if (mine.worst) atomicMax(&total->worst, mine.worst);
  if (mine.peak) atomicMax(&total->peak, mine.peak);
  if (mine.sum != 0) atomicAdd(&total->sum, mine.sum);
}

// Orders by a 20-bit severity, and then puts the earliest position first.
__device__ inline u64 ranked(u64 severity, u64 position) { return severity << 44 | (ones(44) - position); }
