// __half and __half2, which hiprtc has with no include.
#pragma once

HIPSWEEP_DEFINE_FLOAT16(half, __half, __half2)

using half = __half;
using half2 = __half2;
