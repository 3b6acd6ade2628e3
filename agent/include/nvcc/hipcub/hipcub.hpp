// hipCUB has CUB's interface, so under nvcc CUB stands in for it.
#pragma once

#include <cub/cub.cuh>
#include <hip/hip_runtime.h>

namespace hipcub = cub;
