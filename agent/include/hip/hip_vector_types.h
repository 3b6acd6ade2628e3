// Stands in for HIP's header of this name. The prelude has the vector types.
#pragma once

#include <hip/hip_runtime.h>
