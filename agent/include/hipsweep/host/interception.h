// Sees the library's own launches, memsets and copies, which the linker's --wrap sends here. Work for the default
// stream is put on the agent's, where it can be captured, and each kernel that is launched is noted.
#pragma once

namespace hipsweep_host {

// The grid, the block, and the bytes of dynamic shared memory.
struct Geometry {
  unsigned numbers[7];
};

constexpr unsigned kMaxNoted = 256;
static const void* noted_kernels[kMaxNoted];
static Geometry noted_geometries[kMaxNoted];
static unsigned noted_count;

// A kernel is noted with its first launch.
static inline void note_kernel(const void* kernel, dim3 grid, dim3 block, size_t shared) {
  for (unsigned i = 0; i < noted_count; ++i) {
    if (noted_kernels[i] == kernel) return;
  }
  if (!current_call || noted_count == kMaxNoted) return;
  noted_geometries[noted_count] = {{grid.x, grid.y, grid.z, block.x, block.y, block.z, unsigned(shared)}};
  noted_kernels[noted_count++] = kernel;
}

// The null stream waits for every other, which a library with streams of its own may count on.
static inline RuntimeStream redirected(RuntimeStream stream) {
  const bool is_default = reinterpret_cast<size_t>(stream) <= 2;  // Null, legacy and per-thread.
  return is_default && current_call && !current_call->keeps_null_stream ? current_call->stream : stream;
}

}  // namespace hipsweep_host

#define HIPSWEEP_JOIN_NOW(A, B) A##B
#define HIPSWEEP_JOIN(A, B) HIPSWEEP_JOIN_NOW(A, B)
#define HIPSWEEP_REAL(NAME) HIPSWEEP_JOIN(__real_, NAME)
#define HIPSWEEP_WRAP(NAME, ...)                                                                                      \
  extern "C" __attribute__((__visibility__("default"))) hipsweep_host::RuntimeError HIPSWEEP_REAL(NAME)(__VA_ARGS__); \
  extern "C" hipsweep_host::RuntimeError HIPSWEEP_JOIN(__wrap_, NAME)(__VA_ARGS__)

#define HIPSWEEP_WRAP_LAUNCH(NAME)                                                                    \
  HIPSWEEP_WRAP(NAME, const void* kernel, dim3 grid, dim3 block, void** args, size_t shared,          \
                hipsweep_host::RuntimeStream stream) {                                                \
    hipsweep_host::note_kernel(kernel, grid, block, shared);                                          \
    return HIPSWEEP_REAL(NAME)(kernel, grid, block, args, shared, hipsweep_host::redirected(stream)); \
  }

HIPSWEEP_WRAP_LAUNCH(HIPSWEEP_API(LaunchKernel))

HIPSWEEP_WRAP(HIPSWEEP_API(MemsetAsync), void* target, int value, size_t bytes, hipsweep_host::RuntimeStream stream) {
  return HIPSWEEP_REAL(HIPSWEEP_API(MemsetAsync))(target, value, bytes, hipsweep_host::redirected(stream));
}

HIPSWEEP_WRAP(HIPSWEEP_API(MemcpyAsync), void* target, const void* source, size_t bytes, HIPSWEEP_API(MemcpyKind) kind,
              hipsweep_host::RuntimeStream stream) {
  // A graph would go on using the host's memory after the launcher has returned.
  if (hipsweep_host::current_call && kind != HIPSWEEP_API(MemcpyDeviceToDevice))
    hipsweep_host::current_call->uses_host_memory = true;
  return HIPSWEEP_REAL(HIPSWEEP_API(MemcpyAsync))(target, source, bytes, kind, hipsweep_host::redirected(stream));
}

#if defined(HIPSWEEP_CUDA)
// This is what `<<<…>>>` becomes in CUDA 13.
HIPSWEEP_WRAP_LAUNCH(__cudaLaunchKernel)

HIPSWEEP_WRAP(cudaLaunchKernelExC, const cudaLaunchConfig_t* config, const void* kernel, void** args) {
  cudaLaunchConfig_t moved = *config;
  moved.stream = hipsweep_host::redirected(config->stream);
  hipsweep_host::note_kernel(kernel, config->gridDim, config->blockDim, config->dynamicSmemBytes);
  return __real_cudaLaunchKernelExC(&moved, kernel, args);
}
#endif

// Returns the symbol of a kernel that has been launched, and writes its geometry. Returns null after the last.
extern "C" __attribute__((__visibility__("default"))) const char* hipsweep_launched(unsigned index,
                                                                                    hipsweep_host::Geometry* geometry) {
  const char* name = nullptr;
  if (index >= hipsweep_host::noted_count) return name;
  *geometry = hipsweep_host::noted_geometries[index];
#if defined(HIPSWEEP_HIP)
  name = hipKernelNameRefByPtr(hipsweep_host::noted_kernels[index], nullptr);
#elif CUDART_VERSION >= 12030
  cudaFuncGetName(&name, hipsweep_host::noted_kernels[index]);
#endif
  return name ? name : "";
}
