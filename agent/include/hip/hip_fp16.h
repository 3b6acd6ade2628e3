// Stands in for HIP's header of this name. The prelude has __half and __half2.
#pragma once

#include <hip/hip_runtime.h>
