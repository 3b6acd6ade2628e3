// Block-wide barriers. Threads that have returned take no part.
#pragma once

__attribute__((always_inline)) static inline void __syncthreads() {
  hipsweep_detail::hand_over(hipsweep_detail::arrive_at_barrier());
}

static inline int __syncthreads_count(int predicate) {
  hipsweep_detail::block.votes += predicate != 0;
  __syncthreads();
  return hipsweep_detail::block.last_votes;
}

static inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
static inline int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }
