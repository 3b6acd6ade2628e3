// Stands in for HIP's header of this name: __hip_bfloat16 and __hip_bfloat162.
#pragma once

#include <hip/hip_runtime.h>

#if !defined(_HIP_INCLUDE_HIP_AMD_DETAIL_HIP_BF16_H_)  // Later releases of hiprtc have the real one built in.
#define _HIP_INCLUDE_HIP_AMD_DETAIL_HIP_BF16_H_
HIPSWEEP_DEFINE_FLOAT16(bfloat16, __hip_bfloat16, __hip_bfloat162)
#endif
