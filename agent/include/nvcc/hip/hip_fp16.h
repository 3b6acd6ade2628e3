// Stands in for HIP's header of this name under nvcc.
#pragma once

#include <cuda_fp16.h>
#include <hip/hip_runtime.h>
