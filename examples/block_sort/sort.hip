// Sorts each row of a matrix, a block a row.
#include <hipcub/hipcub.hpp>

template <int Threads, int KeysPerThread, int RadixBits>
__global__ void __launch_bounds__(Threads) sort_row(unsigned* sorted, const unsigned* keys) {
  using Sort = hipcub::BlockRadixSort<unsigned, Threads, KeysPerThread, hipcub::NullType, RadixBits>;
  __shared__ typename Sort::TempStorage storage;
  const size_t row = size_t(blockIdx.x) * Threads * KeysPerThread;
  unsigned mine[KeysPerThread];
  hipcub::LoadDirectStriped<Threads>(threadIdx.x, keys + row, mine);
  Sort(storage).SortBlockedToStriped(mine);
  hipcub::StoreDirectStriped<Threads>(threadIdx.x, sorted + row, mine);
}

template <int Threads, int KeysPerThread, int RadixBits>
void sort_rows(unsigned* sorted, const unsigned* keys, int rows, hipStream_t stream) {
  sort_row<Threads, KeysPerThread, RadixBits><<<rows, Threads, 0, stream>>>(sorted, keys);
}
