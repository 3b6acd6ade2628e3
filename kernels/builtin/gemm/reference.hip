// C = A * B in double precision, a thread an element. Squares of A and B pass through shared memory, for speed.
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

constexpr unsigned side = 16;

template <class T, bool IsRowMajor>
struct Batch {
  T* elements;
  size_t rows, columns;

  __device__ bool has(size_t row, size_t column) const { return row < rows && column < columns; }

  __device__ T& at(size_t matrix, size_t row, size_t column) const {
    return elements[matrix * rows * columns + (IsRowMajor ? row * columns + column : column * rows + row)];
  }

  __device__ double or_zero(size_t matrix, size_t row, size_t column) const {
    return has(row, column) ? float(at(matrix, row, column)) : 0.0f;
  }
};

extern "C" __global__ void gemm_reference(const INPUT* a_elements, const INPUT* b_elements, OUTPUT* c_elements,
                                          unsigned m, unsigned n, unsigned k, unsigned batch) {
  const Batch<const INPUT, A_ROW_MAJOR> a{a_elements, m, k};
  const Batch<const INPUT, B_ROW_MAJOR> b{b_elements, k, n};
  const Batch<OUTPUT, C_ROW_MAJOR> c{c_elements, m, n};
  __shared__ double a_square[side][side], b_square[side][side];
  const unsigned x = threadIdx.x, y = threadIdx.y;
  const size_t down = (m + side - 1) / side, across = (n + side - 1) / side;

  for (size_t square = blockIdx.x; square < batch * down * across; square += gridDim.x) {
    const size_t matrix = square / across / down;
    const size_t row = square / across % down * side + y, column = square % across * side + x;
    double sum = 0;
    for (size_t first = 0; first < k; first += side) {
      a_square[y][x] = a.or_zero(matrix, row, first + x);
      b_square[y][x] = b.or_zero(matrix, first + y, column);
      __syncthreads();
      for (unsigned i = 0; i < side; ++i) sum += a_square[y][i] * b_square[i][x];
      __syncthreads();
    }
    if (c.has(row, column)) c.at(matrix, row, column) = OUTPUT(float(sum));
  }
}
