// Copies from global to shared memory that bypass the registers, on NVIDIA from sm_80.
#pragma once

#define HIPSWEEP_ASYNC_COPY

namespace mma {

// Moves 16 bytes. The condition is a predicate and not a branch, so copies can be scheduled among multiplies.
__device__ __forceinline__ void start_copy_if(bool condition, void* to, const void* from) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16; }"
               :
               : "r"(unsigned(__cvta_generic_to_shared(to))), "l"(from), "r"(unsigned(condition)));
}

__device__ __forceinline__ void end_copy_group() { asm volatile("cp.async.commit_group;"); }

// Waits for all of this thread's groups but the latest few.
template <unsigned Unfinished>
__device__ __forceinline__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" : : "n"(Unfinished) : "memory");
}

}  // namespace mma
