// HIP's qualifiers.
#pragma once

#define __global__
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __launch_bounds__(...)
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))

#if !__has_builtin(__builtin_assume)
#define __builtin_assume(...) ((void)0)
#endif

// Empty, so that the standard library's __attribute__((__noinline__)) still parses.
#define __noinline__

// A block's threads are fibers of one host thread, and blocks take turns, so one static copy serves. thread_local is
// the one way to say so that may also follow `static` or `extern`. Nothing else here is thread-local, so an object's
// thread-local symbols are exactly its shared memory.
#define __shared__ thread_local

// Each `extern __shared__` array is left undefined, and the linker is told to make it an alias of this.
extern "C" {
alignas(256) __attribute__((used)) thread_local unsigned char hipsweep_dynamic_shared[64 * 1024];
}
