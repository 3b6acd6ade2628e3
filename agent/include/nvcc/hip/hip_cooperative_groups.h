// Stands in for HIP's header of this name under nvcc.
#pragma once

#include <cooperative_groups.h>
#include <hip/hip_runtime.h>
