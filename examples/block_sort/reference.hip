// A key's place is the number of keys in its row that come before it.
extern "C" __global__ void sort_by_rank(unsigned* sorted, const unsigned* keys) {
  const unsigned length = gridDim.y * blockDim.x, mine = blockIdx.y * blockDim.x + threadIdx.x;
  const size_t row = size_t(blockIdx.x) * length;
  unsigned rank = 0;
  for (unsigned other = 0; other < length; ++other) {
    rank += keys[row + other] < keys[row + mine] || (keys[row + other] == keys[row + mine] && other < mine);
  }
  sorted[row + rank] = keys[row + mine];
}
