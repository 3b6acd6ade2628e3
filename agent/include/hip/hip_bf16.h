// Stands in for HIP's header of this name: __hip_bfloat16 and __hip_bfloat162.
#pragma once

#include <hip/hip_runtime.h>

HIPSWEEP_DEFINE_FLOAT16(bfloat16, __hip_bfloat16, __hip_bfloat162)
