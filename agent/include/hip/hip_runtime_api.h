// Stands in for HIP's header of this name, which kernels often include without need. Host calls are not provided.
#pragma once

#include <hip/hip_runtime.h>
