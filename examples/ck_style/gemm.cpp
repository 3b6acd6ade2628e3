// A GEMM in the manner of Composable Kernel's examples: its tile is fixed when it is compiled, its sizes are flags such
// as -m=256, and it prints a `Perf:` line. It runs on the host, so that the example needs no GPU.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

template <int TileM, int TileN, int TileK>
void gemm(const float* a, const float* b, float* c, int m, int n, int k) {
  std::fill(c, c + long{m} * n, 0.0f);
  for (int top = 0; top < m; top += TileM)
    for (int left = 0; left < n; left += TileN)
      for (int front = 0; front < k; front += TileK)
        for (long row = top; row < top + TileM; ++row)
          for (long depth = front; depth < front + TileK; ++depth)
            for (long column = left; column < left + TileN; ++column)
              c[row * n + column] += a[row * k + depth] * b[depth * n + column];
}

int main(int argc, char** argv) {
  int m = 256, n = 256, k = 256;
  for (int index = 1; index < argc; ++index) {
    const char* flag = argv[index];
    if (std::sscanf(flag, "-m=%d", &m) + std::sscanf(flag, "-n=%d", &n) + std::sscanf(flag, "-k=%d", &k) != 1) return 2;
  }
  if (m % TILE_M || n % TILE_N || k % TILE_K) return 2;

  // Small whole numbers, so that every order of summing gives the same answer.
  std::vector<float> a(long{m} * k), b(long{k} * n), c(long{m} * n), expected(c.size());
  for (size_t index = 0; index < a.size(); ++index) a[index] = index * 7 % 11 - 5.0f;
  for (size_t index = 0; index < b.size(); ++index) b[index] = index * 5 % 13 - 6.0f;
  gemm<1, 1, 1>(a.data(), b.data(), expected.data(), m, n, k);

  const auto start = std::chrono::steady_clock::now();
  gemm<TILE_M, TILE_N, TILE_K>(a.data(), b.data(), c.data(), m, n, k);
  const double ms = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();

  std::printf("Perf: %10g ms, %g TFlops, %g GB/s, HostGemm<%d, %d, %d>\n", ms, 2e-9 * m * n * k / ms,
              4e-6 * (a.size() + b.size() + c.size()) / ms, TILE_M, TILE_N, TILE_K);
  std::printf("The CPU verification result is: %s\n", c == expected ? "correct" : "fail");
}
