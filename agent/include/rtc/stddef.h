// Stands in for the standard header on GPUs.
#pragma once

typedef decltype(static_cast<char*>(nullptr) - static_cast<char*>(nullptr)) ptrdiff_t;

#ifndef NULL
#define NULL nullptr
#endif

#ifndef offsetof
#if defined(HIPSWEEP_CUDA)
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#else
#define offsetof(type, member) __builtin_offsetof(type, member)
#endif
#endif
