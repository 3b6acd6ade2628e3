// The C library, without the C++ wrappers: <cmath> alone takes longer to parse than a small kernel takes to build.
#pragma once

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

// This is how libstdc++ itself reaches the C headers. A kernel may still include the wrappers later.
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS
#include <math.h>
#include <stdlib.h>
#undef _GLIBCXX_INCLUDE_NEXT_C_HEADERS
