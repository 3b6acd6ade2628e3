// A GPU's cycle counters, at one tick a nanosecond.
#pragma once

inline long long clock64() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

inline long long wall_clock64() { return clock64(); }

// The C library's own clock() counts microseconds.
#define clock() clock64()
