// Moves and inspects memory whatever it holds, and keeps a device waiting or busy.
#include "tally.h"

extern "C" __global__ void hipsweep_copy(Copies copies, const Word* source, u64 words) {
  FOR_EACH(word, words) copies.mine()[word] = source[word];
}

// Sums a checksum into `noted`. It also serves to flush the caches, since it reads everything and leaves no line dirty.
extern "C" __global__ void hipsweep_checksum(const Word* data, u64 words, Tally* total) {
  Tally mine = {};
  FOR_EACH(word, words) {
    const Word bits = data[word];
    mine.noted += (bits.low + 3 * bits.high) * (2 * word + 1);
    ++mine.seen;
  }
  add_to(total, mine);
}

// Flags the bytes that differ from the image, apart from those from `skip_from` up to `skip_to`.
extern "C" __global__ void hipsweep_differences(Copies copies, const Word* image, u64 skip_from, u64 skip_to,
                                                Tally* total) {
  const u64 skipped_words = (skip_to - skip_from) / 16;
  Tally mine = {};
  FOR_EACH(visited, copies.stride - skipped_words) {
    const u64 word = visited < skip_from / 16 ? visited : visited + skipped_words;
    const Word got = copies.mine()[word], want = image[word];
    ++mine.seen;
    if (got == want) continue;
#pragma unroll 1
    for (u32 byte = 0; byte < 16; ++byte) {
      const u64 offset = 16 * word + byte;
      if (element(got, 8, byte) == element(want, 8, byte) || (offset >= skip_from && offset < skip_to)) continue;
      ++mine.flagged;
      mine.worst = max(mine.worst, ranked(1, offset));
    }
  }
  add_to(total, mine);
}

// Holds the queue until the host has put a whole batch behind it. After a second or so it gives up, and sets words[1].
extern "C" __global__ void hipsweep_gate(volatile u32* words, u32 ticket) {
  for (u32 polls = 0; int(words[0] - ticket) < 0; ++polls) {
    if (polls < 1000000) continue;
    words[1] = 1;
    return;
  }
}

// Does 128 multiply-adds a step, in enough chains to fill the pipeline. Each adds three, so the sums say how many ran.
// Adding one would take an instruction that RDNA cannot issue in pairs.
extern "C" __global__ void hipsweep_multiply_add(u32 steps, float one, Tally* total) {
  constexpr int kChains = 32;
  float sums[kChains];
  // Sums that were equal in all threads could be moved to a scalar unit.
  UNROLLED for (int chain = 0; chain < kChains; ++chain) sums[chain] = threadIdx.x + chain;
#pragma unroll 1
  for (u32 step = 0; step < steps; ++step) {
    UNROLLED for (int chain = 0; chain < kChains; ++chain) {
      sums[chain] = (((sums[chain] * one + 3) * one + 3) * one + 3) * one + 3;
    }
  }
  Tally mine = {};
  UNROLLED for (int chain = 0; chain < kChains; ++chain) mine.seen += u32(sums[chain]) - threadIdx.x - chain;
  mine.seen /= 3;
  add_to(total, mine);
}

// A clock that runs at one rate, and that all of a GPU's compute units share.
__device__ inline u64 wall_ticks() {
#if defined(HIPSWEEP_CUDA)
  u64 ticks;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ticks));
  return ticks;
#elif defined(HIPSWEEP_CPU)
  return clock64();
#elif HIP_VERSION_MAJOR == 5 && HIP_VERSION_MINOR < 4
  return __builtin_amdgcn_s_memrealtime();
#else
  return wall_clock64();
#endif
}

// Reads the clock `readings` times, and keeps the first and the last. It waits for no time, and so always ends.
extern "C" __global__ void hipsweep_stamp(u64* span, u32 readings) {
  const u64 first = wall_ticks();
  u64 last = first;
#pragma unroll 1
  for (u32 reading = 1; reading < readings; ++reading) last = wall_ticks();
  span[0] = first;
  span[1] = last;
}

extern "C" __global__ void hipsweep_dirty(u32 dirt, u32 words) {
  extern __shared__ u32 all_shared[];
#pragma unroll 1
  for (u32 word = threadIdx.x; word < words; word += blockDim.x) const_cast<volatile u32*>(all_shared)[word] = dirt;
}
