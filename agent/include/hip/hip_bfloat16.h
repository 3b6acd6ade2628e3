// Stands in for HIP's header of this name. The prelude has hip_bfloat16.
#pragma once

#include <hip/hip_runtime.h>
