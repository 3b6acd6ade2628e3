// HIP for nvcc: the common host calls under CUDA's names, and the parts of the language that CUDA lacks.
#pragma once

#include <cuda_runtime.h>

#include <cassert>
#include <cstdint>
#include <cstdio>

#define __HIP_PLATFORM_NVIDIA__ 1
#define HIPSWEEP_HAS_HOST_CODE

#include <hipsweep/support.h>
#include <hipsweep/cuda/host_names.h>
#include <hipsweep/cuda/wave.h>
#include <hipsweep/cuda/vectors.h>
#include <hipsweep/macros.h>

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(...) __VA_ARGS__
#define HIPSWEEP_LAUNCH(KERNEL, GRID, THREADS, SHARED, STREAM, ...) \
  KERNEL<<<GRID, THREADS, SHARED, STREAM>>>(__VA_ARGS__)
#define hipLaunchKernelGGL(KERNEL, ...) HIPSWEEP_LAUNCH((KERNEL), __VA_ARGS__)

struct hipDeviceProp_t : cudaDeviceProp {
  char gcnArchName[256];
};

inline hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  const hipError_t error = cudaGetDeviceProperties(properties, device);
  std::snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "sm_%d%d", properties->major,
                properties->minor);
  return error;
}

template <class T>
hipError_t hipHostMalloc(T** address, size_t bytes, unsigned flags = 0) {
  return cudaHostAlloc(address, bytes, flags);
}

template <class T>
__device__ inline T __builtin_nontemporal_load(const T* address) {
  return *address;
}

template <class T>
__device__ inline void __builtin_nontemporal_store(hipsweep_detail::Converted<T> value, T* address) {
  *address = value;
}
