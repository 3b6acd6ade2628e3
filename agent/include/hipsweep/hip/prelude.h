// hiprtc has most of the language built in. This adds the rest, and evens out its releases.
#pragma once

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__ 1
#endif

#include <hipsweep/support.h>
#include <hipsweep/integers.h>
#include <hipsweep/macros.h>
#if !defined(_HIP_INCLUDE_HIP_AMD_DETAIL_HIP_BF16_H_)
#include <hipsweep/float16/define.h>
#endif
#include <hipsweep/hip/wave.h>
