// Operations across a wave's lanes, all built on one collective.
#pragma once

// Waits for the other active lanes, and has `combine` called once with all their records while they are suspended. It
// reads operands from the records and writes results into them, so a collective costs each lane one switch.
//
// Lanes meet if they give the same `combine` and `line`; a wrapper should pass on its own caller's line. `needed` is
// the lanes that this one knows to be taking part, which helps to order collectives after divergence.
__attribute__((always_inline)) static inline void hipsweep_wave_collective(void* record, hipsweep_combine combine,
                                                                           unsigned long long needed = 0,
                                                                           int line = __builtin_LINE()) {
  hipsweep_detail::hand_over(hipsweep_detail::arrive_at_meeting(record, combine, line, needed));
}

static inline unsigned __lane_id() { return hipsweep_detail::block.running % hipsweep_wave_lanes; }

namespace hipsweep_detail {

struct Shuffle {
  uint64_t sent, received;
  unsigned source;
};

static inline void combine_shuffles(void* const* records, Lanes lanes) {
  for (Lanes left = lanes; left; left &= left - 1) {
    Shuffle& mine = *static_cast<Shuffle*>(records[__builtin_ctzll(left)]);
    // An inactive lane reads as zero, as on AMD.
    mine.received = lanes >> mine.source & 1 ? static_cast<Shuffle*>(records[mine.source])->sent : 0;
  }
}

template <class T>
__attribute__((always_inline)) static inline T shuffle(T value, unsigned source, Lanes needed, int line) {
  static_assert(sizeof(T) <= sizeof(uint64_t), "a shuffle moves at most 8 bytes");
  Shuffle record{0, 0, source % hipsweep_wave_lanes};
  __builtin_memcpy(&record.sent, &value, sizeof value);
  hipsweep_wave_collective(&record, combine_shuffles, needed | Lanes{1} << record.source, line);
  __builtin_memcpy(static_cast<void*>(&value), &record.received, sizeof value);
  return value;
}

// Each source_ function gives the lane to read from. The wave is cut into groups of `width` lanes.
static inline unsigned source_at(unsigned lane, unsigned index, unsigned width) {
  return (lane & -width) | (index & (width - 1));
}
static inline unsigned source_up(unsigned lane, unsigned delta, unsigned width) {
  return delta <= (lane & (width - 1)) ? lane - delta : lane;
}
static inline unsigned source_down(unsigned lane, unsigned delta, unsigned width) {
  return delta < width - (lane & (width - 1)) ? lane + delta : lane;
}
static inline unsigned source_xor(unsigned lane, unsigned flip, unsigned width) {
  return (lane ^ flip) < (lane & -width) + width ? lane ^ flip : lane;
}

// Each record is a predicate on the way in, and the ballot on the way out.
static inline void combine_ballots(void* const* records, Lanes lanes) {
  Lanes ballot = 0;
  for (Lanes left = lanes; left; left &= left - 1) {
    const int lane = __builtin_ctzll(left);
    ballot |= *static_cast<Lanes*>(records[lane]) << lane;
  }
  for (Lanes left = lanes; left; left &= left - 1) *static_cast<Lanes*>(records[__builtin_ctzll(left)]) = ballot;
}

static inline Lanes ballot(bool predicate, Lanes needed, int line) {
  Lanes record = predicate;
  hipsweep_wave_collective(&record, combine_ballots, needed, line);
  return record;
}

static inline void combine_nothing(void* const*, Lanes) {}

template <class Mask>
static inline Lanes lanes_of(Mask mask) {
#if defined(HIPSWEEP_AS_ROCM7)
  static_assert(sizeof(Mask) == sizeof(Lanes), "a mask of 64 lanes needs 64 bits");
#endif
  return mask;
}

}  // namespace hipsweep_detail

#define HIPSWEEP_SHUFFLE(NAME, SOURCE)                                                                    \
  template <class T>                                                                                      \
  static inline T NAME(T value, int lane, int width = hipsweep_wave_lanes, int line = __builtin_LINE()) { \
    return hipsweep_detail::shuffle(value, hipsweep_detail::SOURCE(__lane_id(), lane, width), 0, line);   \
  }                                                                                                       \
  template <class Mask, class T>                                                                          \
  static inline T NAME##_sync(Mask mask, T value, int lane, int width = hipsweep_wave_lanes,              \
                              int line = __builtin_LINE()) {                                              \
    return hipsweep_detail::shuffle(value, hipsweep_detail::SOURCE(__lane_id(), lane, width),             \
                                    hipsweep_detail::lanes_of(mask), line);                               \
  }
HIPSWEEP_SHUFFLE(__shfl, source_at)
HIPSWEEP_SHUFFLE(__shfl_up, source_up)
HIPSWEEP_SHUFFLE(__shfl_down, source_down)
HIPSWEEP_SHUFFLE(__shfl_xor, source_xor)
#undef HIPSWEEP_SHUFFLE

static inline unsigned long long __ballot(int predicate, int line = __builtin_LINE()) {
  return hipsweep_detail::ballot(predicate, 0, line);
}
static inline unsigned long long __ballot64(int predicate, int line = __builtin_LINE()) {
  return __ballot(predicate, line);
}
static inline unsigned long long __activemask(int line = __builtin_LINE()) { return __ballot(1, line); }
static inline int __any(int predicate, int line = __builtin_LINE()) { return __ballot(predicate, line) != 0; }
static inline int __all(int predicate, int line = __builtin_LINE()) { return __ballot(!predicate, line) == 0; }

template <class Mask>
static inline unsigned long long __ballot_sync(Mask mask, int predicate, int line = __builtin_LINE()) {
  const unsigned long long lanes = hipsweep_detail::lanes_of(mask);
  return hipsweep_detail::ballot(predicate, lanes, line) & lanes;
}
template <class Mask>
static inline int __any_sync(Mask mask, int predicate, int line = __builtin_LINE()) {
  return __ballot_sync(mask, predicate, line) != 0;
}
template <class Mask>
static inline int __all_sync(Mask mask, int predicate, int line = __builtin_LINE()) {
  return __ballot_sync(mask, !predicate, line) == 0;
}

template <class Mask = unsigned long long>
static inline void __syncwarp(Mask mask = ~0ull, int line = __builtin_LINE()) {
  hipsweep_wave_collective(nullptr, hipsweep_detail::combine_nothing, hipsweep_detail::lanes_of(mask), line);
}
