// Comes first in every build, and gives the three runtimes one language.
//
// A variant's params are macros of any name, defined after this file. So whatever is parsed later (the bodies of our
// macros, and the headers that a kernel includes) uses only names that start with hipsweep_, HIPSWEEP_ or __.
#pragma once

#if defined(HIPSWEEP_HIP)
#include <hipsweep/hip/prelude.h>
#elif defined(HIPSWEEP_CUDA)
#include <hipsweep/cuda/prelude.h>
#elif defined(HIPSWEEP_CPU)
#include <hipsweep/cpu/prelude.h>
#else
#error "define one of HIPSWEEP_HIP, HIPSWEEP_CUDA and HIPSWEEP_CPU"
#endif
