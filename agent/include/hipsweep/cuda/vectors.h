// Gives CUDA's vector types HIP's operators.
#pragma once

#include <hipsweep/vector_operators.h>

// CUDA 13 deprecates double4 and the other 32-byte vectors; HIP does not.
#pragma nv_diag_suppress 1215, 1444

#define HIPSWEEP_VECTOR(NAME, LENGTH) \
  template <>                         \
  inline constexpr int hipsweep_detail::vector_length<NAME##LENGTH> = LENGTH;
#define HIPSWEEP_VECTORS(NAME) \
  HIPSWEEP_VECTOR(NAME, 1) HIPSWEEP_VECTOR(NAME, 2) HIPSWEEP_VECTOR(NAME, 3) HIPSWEEP_VECTOR(NAME, 4)
HIPSWEEP_VECTORS(char)
HIPSWEEP_VECTORS(uchar)
HIPSWEEP_VECTORS(short)
HIPSWEEP_VECTORS(ushort)
HIPSWEEP_VECTORS(int)
HIPSWEEP_VECTORS(uint)
HIPSWEEP_VECTORS(long)
HIPSWEEP_VECTORS(ulong)
HIPSWEEP_VECTORS(longlong)
HIPSWEEP_VECTORS(ulonglong)
HIPSWEEP_VECTORS(float)
HIPSWEEP_VECTORS(double)
#undef HIPSWEEP_VECTORS
#undef HIPSWEEP_VECTOR
