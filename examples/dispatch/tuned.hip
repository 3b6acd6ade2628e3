// What a library would ship: a function that launches the right variant for any shape.
#include "dispatch.h"
#include "matmul.hip"

// ARCH is the device's architecture. An application would pass `hipDeviceProp_t::gcnArchName`.
bool tuned_matmul(const float* a, const float* b, float* c, int m, int n, int k, hipStream_t stream) {
  namespace table = hipsweep::matmul;
  const table::Entry* entry = table::lookup(ARCH, {m, n, k});
  if (!entry) return false;
  table::dispatch(*entry, [&](auto index) {
    constexpr table::Params params = table::variants[decltype(index)::value].params;
    const dim3 block(params.tile_n, params.tile_m), grid((n + block.x - 1) / block.x, (m + block.y - 1) / block.y);
    matmul<params.tile_m, params.tile_n, params.depth><<<grid, block, 0, stream>>>(a, b, c, m, n, k);
  });
  return true;
}
