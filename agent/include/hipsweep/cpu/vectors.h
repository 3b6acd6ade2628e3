// float4 and its kin, with a GPU's sizes and alignments, and the thread's coordinates.
#pragma once

template <class T, int Length>
struct hipsweep_vector;

// These are aggregates, as in CUDA. A source that writes `float2(a, b)` is built again as C++20, which allows it.

template <class T>
struct hipsweep_vector<T, 1> {
  T x;
};
template <class T>
struct alignas(2 * sizeof(T)) hipsweep_vector<T, 2> {
  T x, y;
};
template <class T>
struct hipsweep_vector<T, 3> {
  T x, y, z;
};
template <class T>
struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) hipsweep_vector<T, 4> {
  T x, y, z, w;
};

namespace hipsweep_detail {
template <class V>
constexpr int vector_length = 0;
template <class T, int Length>
constexpr int vector_length<hipsweep_vector<T, Length>> = Length;
}  // namespace hipsweep_detail

#include <hipsweep/vector_operators.h>

#define HIPSWEEP_VECTORS(NAME, T)                                       \
  using NAME##1 = hipsweep_vector<T, 1>;                                \
  using NAME##2 = hipsweep_vector<T, 2>;                                \
  using NAME##3 = hipsweep_vector<T, 3>;                                \
  using NAME##4 = hipsweep_vector<T, 4>;                                \
  constexpr NAME##1 make_##NAME##1(T x) { return {x}; }                 \
  constexpr NAME##2 make_##NAME##2(T x, T y) { return {x, y}; }         \
  constexpr NAME##3 make_##NAME##3(T x, T y, T z) { return {x, y, z}; } \
  constexpr NAME##4 make_##NAME##4(T x, T y, T z, T w) { return {x, y, z, w}; }
HIPSWEEP_VECTORS(char, signed char)
HIPSWEEP_VECTORS(uchar, unsigned char)
HIPSWEEP_VECTORS(short, short)
HIPSWEEP_VECTORS(ushort, unsigned short)
HIPSWEEP_VECTORS(int, int)
HIPSWEEP_VECTORS(uint, unsigned)
HIPSWEEP_VECTORS(long, long)
HIPSWEEP_VECTORS(ulong, unsigned long)
HIPSWEEP_VECTORS(longlong, long long)
HIPSWEEP_VECTORS(ulonglong, unsigned long long)
HIPSWEEP_VECTORS(float, float)
HIPSWEEP_VECTORS(double, double)
#undef HIPSWEEP_VECTORS

struct dim3 {
  unsigned x, y, z;

  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1) : x(width), y(height), z(depth) {}
  constexpr dim3(uint3 from) : x(from.x), y(from.y), z(from.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

// The scheduler sets these for whichever thread is running.
static uint3 threadIdx, blockIdx;
static dim3 blockDim, gridDim;

constexpr int hipsweep_wave_lanes = 64;
#if defined(HIPSWEEP_AS_ROCM7)
static int warpSize = hipsweep_wave_lanes;  // In ROCm 7 it is not a constant expression.
#else
constexpr int warpSize = hipsweep_wave_lanes;
#endif
