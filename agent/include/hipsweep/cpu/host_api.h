// HIP's host calls on the CPU. All work is done by the time that its call returns, so streams and events order nothing.
#pragma once

enum hipError_t {
  hipSuccess = 0,
  hipErrorInvalidValue = 1,
  hipErrorOutOfMemory = 2,
  hipErrorMemoryAllocation = 2,
  hipErrorInvalidConfiguration = 9,
  hipErrorInvalidDevice = 101,
  hipErrorNotReady = 600,
  hipErrorLaunchOutOfResources = 701,
  hipErrorLaunchFailure = 719,
  hipErrorNotSupported = 801,
  hipErrorUnknown = 999,
};

enum hipMemcpyKind {
  hipMemcpyHostToHost,
  hipMemcpyHostToDevice,
  hipMemcpyDeviceToHost,
  hipMemcpyDeviceToDevice,
  hipMemcpyDefault
};
enum hipFuncAttribute { hipFuncAttributeMaxDynamicSharedMemorySize = 8, hipFuncAttributePreferredSharedMemoryCarveout };
enum hipDeviceAttribute_t {
  hipDeviceAttributeMaxThreadsPerBlock,
  hipDeviceAttributeMaxSharedMemoryPerBlock,
  hipDeviceAttributeMultiprocessorCount,
  hipDeviceAttributeWarpSize,
};

using hipStream_t = struct hipsweep_stream*;
using hipEvent_t = timespec*;

constexpr hipStream_t hipStreamPerThread = nullptr;
constexpr unsigned hipStreamDefault = 0, hipStreamNonBlocking = 1, hipEventDefault = 0, hipEventDisableTiming = 2,
                   hipHostMallocDefault = 0;

struct hipDeviceProp_t {
  char name[256] = "CPU", gcnArchName[256] = "cpu";
  size_t totalGlobalMem = size_t(1) << 32, sharedMemPerBlock = sizeof hipsweep_dynamic_shared;
  int warpSize = hipsweep_wave_lanes, multiProcessorCount = 1, major = 9, minor = 0;
  int maxThreadsPerBlock = 1024, maxThreadsPerMultiProcessor = 2048;
  int maxThreadsDim[3] = {1024, 1024, 1024}, maxGridSize[3] = {INT_MAX, INT_MAX, INT_MAX};
};

namespace hipsweep_detail {

static hipError_t last_error;

inline hipError_t fail(hipError_t error) { return last_error = error; }

template <class Body>
struct BodyLoop {
  static inline const Body* body;

  static void run() {
    do {
      start_thread();
      (*body)();
    } while (can_start_thread());
    end_thread_loop();
  }
};

// What stands between `<<<` and `>>>`. The agent rewrites each such launch as a call of `launch`.
struct Configuration {
  dim3 grid, threads;
  size_t shared_bytes;

  Configuration(dim3 grid, dim3 threads, size_t shared_bytes = 0, hipStream_t = nullptr)
      : grid(grid), threads(threads), shared_bytes(shared_bytes) {}

  template <class Kernel, class... Arguments>
  void launch(Kernel kernel, Arguments... arguments) const {
    const unsigned blocks[] = {grid.x, grid.y, grid.z}, sizes[] = {threads.x, threads.y, threads.z};
    const auto body = [&] { kernel(arguments...); };
    BodyLoop<decltype(body)>::body = &body;
    hipsweep_audit.dynamic_bytes = shared_bytes;
    if (shared_bytes > sizeof hipsweep_dynamic_shared) {
      fail(hipErrorLaunchOutOfResources);
    } else if (!grid.x || !grid.y || !grid.z) {
      fail(hipErrorInvalidConfiguration);
    } else if (const char* const error = run_grid(blocks, sizes, BodyLoop<decltype(body)>::run)) {
      if (hipsweep_audit.is_on) throw error;
      fail(hipErrorInvalidConfiguration);
    }
  }
};

}  // namespace hipsweep_detail

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(...) __VA_ARGS__
#define HIPSWEEP_LAUNCH(KERNEL, GRID, THREADS, SHARED, STREAM, ...) \
  KERNEL<<<GRID, THREADS, SHARED, STREAM>>>(__VA_ARGS__)
#define hipLaunchKernelGGL(KERNEL, ...) HIPSWEEP_LAUNCH((KERNEL), __VA_ARGS__)

inline hipError_t hipPeekAtLastError() { return hipsweep_detail::last_error; }

inline hipError_t hipGetLastError() {
  const hipError_t error = hipsweep_detail::last_error;
  hipsweep_detail::last_error = hipSuccess;
  return error;
}

inline const char* hipGetErrorName(hipError_t error) {
#define HIPSWEEP_NAME(ERROR) \
  if (error == ERROR) return #ERROR
  HIPSWEEP_NAME(hipSuccess);
  HIPSWEEP_NAME(hipErrorInvalidValue);
  HIPSWEEP_NAME(hipErrorOutOfMemory);
  HIPSWEEP_NAME(hipErrorInvalidConfiguration);
  HIPSWEEP_NAME(hipErrorInvalidDevice);
  HIPSWEEP_NAME(hipErrorNotReady);
  HIPSWEEP_NAME(hipErrorLaunchOutOfResources);
  HIPSWEEP_NAME(hipErrorLaunchFailure);
  HIPSWEEP_NAME(hipErrorNotSupported);
#undef HIPSWEEP_NAME
  return "hipErrorUnknown";
}

inline const char* hipGetErrorString(hipError_t error) { return hipGetErrorName(error); }

inline hipError_t hipGetDevice(int* device) { return *device = 0, hipSuccess; }
inline hipError_t hipGetDeviceCount(int* count) { return *count = 1, hipSuccess; }
inline hipError_t hipSetDevice(int device) {
  return device == 0 ? hipSuccess : hipsweep_detail::fail(hipErrorInvalidDevice);
}
inline hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int) { return *properties = {}, hipSuccess; }
inline hipError_t hipDeviceSynchronize() { return hipSuccess; }

inline hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int) {
  const hipDeviceProp_t device;
  const int values[] = {device.maxThreadsPerBlock, int(device.sharedMemPerBlock), device.multiProcessorCount,
                        device.warpSize};
  return *value = values[attribute], hipSuccess;
}

template <class Kernel>
hipError_t hipFuncSetAttribute(Kernel, hipFuncAttribute, int) {
  return hipSuccess;
}

template <class Kernel>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel, int, size_t) {
  return *blocks = 1, hipSuccess;
}

template <class T>
hipError_t hipMalloc(T** address, size_t bytes) {
  *address = static_cast<T*>(aligned_alloc(256, (bytes + 255) / 256 * 256));
  return *address || !bytes ? hipSuccess : hipsweep_detail::fail(hipErrorOutOfMemory);
}

template <class T>
hipError_t hipMallocAsync(T** address, size_t bytes, hipStream_t) {
  return hipMalloc(address, bytes);
}

template <class T>
hipError_t hipMallocManaged(T** address, size_t bytes, unsigned = 0) {
  return hipMalloc(address, bytes);
}

template <class T>
hipError_t hipHostMalloc(T** address, size_t bytes, unsigned = 0) {
  return hipMalloc(address, bytes);
}

inline hipError_t hipFree(void* address) { return free(address), hipSuccess; }
inline hipError_t hipFreeAsync(void* address, hipStream_t) { return hipFree(address); }
inline hipError_t hipHostFree(void* address) { return hipFree(address); }

inline hipError_t hipMemset(void* target, int value, size_t bytes) { return memset(target, value, bytes), hipSuccess; }
inline hipError_t hipMemsetAsync(void* target, int value, size_t bytes, hipStream_t = nullptr) {
  return hipMemset(target, value, bytes);
}

inline hipError_t hipMemcpy(void* target, const void* source, size_t bytes, hipMemcpyKind) {
  return memmove(target, source, bytes), hipSuccess;
}

inline hipError_t hipMemcpyAsync(void* target, const void* source, size_t bytes, hipMemcpyKind kind,
                                 hipStream_t = nullptr) {
  return hipMemcpy(target, source, bytes, kind);
}

inline hipError_t hipMemcpy2DAsync(void* target, size_t target_pitch, const void* source, size_t source_pitch,
                                   size_t width, size_t rows, hipMemcpyKind, hipStream_t = nullptr) {
  for (size_t row = 0; row < rows; ++row)
    memmove(static_cast<char*>(target) + row * target_pitch, static_cast<const char*>(source) + row * source_pitch,
            width);
  return hipSuccess;
}
#define hipMemcpy2D hipMemcpy2DAsync

template <class T>
hipError_t hipMemcpyToSymbolAsync(T& variable, const void* source, size_t bytes, size_t offset = 0,
                                  hipMemcpyKind kind = hipMemcpyDefault, hipStream_t = nullptr) {
  if (offset + bytes > sizeof variable) return hipsweep_detail::fail(hipErrorInvalidValue);
  return hipMemcpy(reinterpret_cast<char*>(&variable) + offset, source, bytes, kind);
}
#define hipMemcpyToSymbol hipMemcpyToSymbolAsync

template <class T>
hipError_t hipMemcpyFromSymbolAsync(void* target, const T& variable, size_t bytes, size_t offset = 0,
                                    hipMemcpyKind kind = hipMemcpyDefault, hipStream_t = nullptr) {
  if (offset + bytes > sizeof variable) return hipsweep_detail::fail(hipErrorInvalidValue);
  return hipMemcpy(target, reinterpret_cast<const char*>(&variable) + offset, bytes, kind);
}
#define hipMemcpyFromSymbol hipMemcpyFromSymbolAsync

inline hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned) {
  return *stream = reinterpret_cast<hipStream_t>(stream), hipSuccess;
}
inline hipError_t hipStreamCreate(hipStream_t* stream) { return hipStreamCreateWithFlags(stream, 0); }
inline hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned, int) { return hipStreamCreate(stream); }
inline hipError_t hipStreamDestroy(hipStream_t) { return hipSuccess; }
inline hipError_t hipStreamSynchronize(hipStream_t) { return hipSuccess; }
inline hipError_t hipStreamQuery(hipStream_t) { return hipSuccess; }
inline hipError_t hipStreamWaitEvent(hipStream_t, hipEvent_t, unsigned = 0) { return hipSuccess; }

inline hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned) { return *event = new timespec{}, hipSuccess; }
inline hipError_t hipEventCreate(hipEvent_t* event) { return hipEventCreateWithFlags(event, 0); }
inline hipError_t hipEventDestroy(hipEvent_t event) { return delete event, hipSuccess; }
inline hipError_t hipEventRecord(hipEvent_t event, hipStream_t = nullptr) {
  return clock_gettime(CLOCK_MONOTONIC, event), hipSuccess;
}
inline hipError_t hipEventSynchronize(hipEvent_t) { return hipSuccess; }

inline hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
  return *milliseconds = (end->tv_sec - start->tv_sec) * 1e3 + (end->tv_nsec - start->tv_nsec) / 1e6, hipSuccess;
}
