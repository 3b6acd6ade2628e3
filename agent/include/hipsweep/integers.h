// Declares the fixed-width integers, so that kernels need no include for them.
#pragma once

#if defined(HIPSWEEP_CPU)
#include <stddef.h>
#include <stdint.h>
#else
// hiprtc 6 declares some of these and hiprtc 7 none. Repeating a typedef is legal, so the types here match its own.
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
typedef long intptr_t;
typedef unsigned long uintptr_t;
#endif

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
