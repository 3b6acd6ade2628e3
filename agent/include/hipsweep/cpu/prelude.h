// HIP for the host's C++ compiler. Every variant parses this, so it includes only light C headers.
#pragma once

#include <hipsweep/cpu/libc.h>
#include <hipsweep/support.h>
#include <hipsweep/integers.h>
#include <hipsweep/cpu/keywords.h>
#include <hipsweep/macros.h>
#include <hipsweep/min_max.h>
#include <hipsweep/cpu/vectors.h>
#include <hipsweep/cpu/math.h>
#include <hipsweep/cpu/bits.h>
#include <hipsweep/cpu/memory.h>
#include <hipsweep/cpu/clock.h>
#include <hipsweep/cpu/audit.h>
#include <hipsweep/cpu/scheduler.h>
#include <hipsweep/cpu/barriers.h>
#include <hipsweep/cpu/wave.h>
#include <hipsweep/cpu/entry.h>
#include <hipsweep/float16/define.h>
#include <hipsweep/half.h>
#include <hipsweep/old_bfloat16.h>
