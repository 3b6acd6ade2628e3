// hiprtc has cooperative groups built in.
#pragma once
#include <hip/hip_runtime.h>
