// What HIP has and NVRTC lacks.
#pragma once

#define __HIP_PLATFORM_NVIDIA__ 1

#include <hipsweep/support.h>
#include <hipsweep/integers.h>
#include <hipsweep/macros.h>
#include <hipsweep/min_max.h>
#include <hipsweep/cuda/builtins.h>
#include <hipsweep/cuda/wave.h>
#include <hipsweep/cuda/vectors.h>
#include <hipsweep/float16/define.h>
#include <hipsweep/half.h>
#include <hipsweep/old_bfloat16.h>
#include <hipsweep/cuda/atomics.h>
