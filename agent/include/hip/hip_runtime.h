// Stands in for HIP's header of this name. The prelude has the language; kernels also count on these macros.
#pragma once

#if !defined(HIPSWEEP_CPU)  // On the CPU, the prelude includes these.
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#endif
