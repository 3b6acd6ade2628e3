// HIP's own macros, where the compiler does not bring them.
#pragma once

#ifndef __HIPCC__
#define __HIPCC__ 1
#endif
#if !defined(__HIP_DEVICE_COMPILE__) && (!defined(HIPSWEEP_HAS_HOST_CODE) || defined(__CUDA_ARCH__))
#define __HIP_DEVICE_COMPILE__ 1
#endif

#ifndef HIP_DYNAMIC_SHARED
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#endif

#ifndef hipThreadIdx_x
namespace hipsweep_detail {
// A param may be called x, so the macros below cannot name the members.
template <int Axis, class Index>
__device__ inline unsigned hipsweep_axis(const Index& index) {
  return Axis == 0 ? index.x : Axis == 1 ? index.y : index.z;
}
}  // namespace hipsweep_detail

#define hipThreadIdx_x (::hipsweep_detail::hipsweep_axis<0>(threadIdx))
#define hipThreadIdx_y (::hipsweep_detail::hipsweep_axis<1>(threadIdx))
#define hipThreadIdx_z (::hipsweep_detail::hipsweep_axis<2>(threadIdx))
#define hipBlockIdx_x (::hipsweep_detail::hipsweep_axis<0>(blockIdx))
#define hipBlockIdx_y (::hipsweep_detail::hipsweep_axis<1>(blockIdx))
#define hipBlockIdx_z (::hipsweep_detail::hipsweep_axis<2>(blockIdx))
#define hipBlockDim_x (::hipsweep_detail::hipsweep_axis<0>(blockDim))
#define hipBlockDim_y (::hipsweep_detail::hipsweep_axis<1>(blockDim))
#define hipBlockDim_z (::hipsweep_detail::hipsweep_axis<2>(blockDim))
#define hipGridDim_x (::hipsweep_detail::hipsweep_axis<0>(gridDim))
#define hipGridDim_y (::hipsweep_detail::hipsweep_axis<1>(gridDim))
#define hipGridDim_z (::hipsweep_detail::hipsweep_axis<2>(gridDim))
#endif
