// Each row's sum and mean of squares in double precision, a block a row.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

constexpr unsigned threads = 256;

extern "C" __global__ void reduce_reference(const INPUT* in, OUTPUT* sums, OUTPUT* mean_squares, size_t rows,
                                            size_t length) {
  __shared__ double thread_sums[threads], thread_squares[threads];
  for (size_t row = blockIdx.x; row < rows; row += gridDim.x) {
    double sum = 0, squares = 0;
    for (size_t i = threadIdx.x; i < length; i += threads) {
      const double value = float(in[row * length + i]);
      sum += value;
      squares += value * value;
    }
    thread_sums[threadIdx.x] = sum;
    thread_squares[threadIdx.x] = squares;
    __syncthreads();
    if (threadIdx.x == 0) {
      for (unsigned other = 1; other < threads; ++other) {
        sum += thread_sums[other];
        squares += thread_squares[other];
      }
      sums[row] = OUTPUT(float(sum));
      mean_squares[row] = OUTPUT(float(squares / length));
    }
    __syncthreads();
  }
}
